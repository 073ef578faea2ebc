process TAXOBAYES_AUDIT {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_medium'

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(db, stageAs: 'db'), val(version), val(check), path(probes, stageAs: 'probes/*')

    output:
    tuple val(meta), path('*.tsv'), emit: tables
    tuple val("${task.process}"), val('taxobayes'), eval('taxobayes --version | cut -d " " -f 2'), topic: versions, emit: versions_taxobayes

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    def memory = task.memory ? "--max-memory ${task.memory.toBytes()}" : ''
    def database = version ? "db@${version}" : 'db'
    def reads = probes ? "--probes ${probes}" : ''
    """
    taxobayes audit ${check} ${database} ${reads} --out ${prefix} --threads ${task.cpus} ${memory} ${args}
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    touch ${prefix}.${check}.tsv
    """
}
