process TAXOBAYES_SCORE {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_medium'

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(reads, stageAs: 'reads/?/*', arity: '1..*'), val(layout), val(run), val(shard)
    tuple val(meta2), path(db, stageAs: 'db'), val(version)

    output:
    tuple val(meta), path('*.scores'), emit: scores
    tuple val("${task.process}"), val('taxobayes'), eval('taxobayes --version | cut -d " " -f 2'), topic: versions, emit: versions_taxobayes

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    def memory = task.memory ? "--max-memory ${task.memory.toBytes()}" : ''
    def database = version ? "db@${version}" : 'db'
    def mates = layout == 'paired' ? "--mates ${reads[1]}" : layout == 'interleaved' ? '--interleaved' : ''
    """
    taxobayes score ${database} ${reads[0]} ${mates} --run ${run} --shard ${shard} --out ${prefix}.scores \\
        --threads ${task.cpus} ${memory} ${args}
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    touch ${prefix}.scores
    """
}
