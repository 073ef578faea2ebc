process TAXOBAYES_COMBINE {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_low'

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(scores, stageAs: 'scores/?/*')
    tuple val(meta2), path(db, stageAs: 'db'), val(version)

    output:
    tuple val(meta), path('*.calls.tsv'), emit: calls
    tuple val(meta), path('*.kreport.txt'), emit: kreport
    tuple val(meta), path('*.abundance.tsv'), emit: abundance
    tuple val(meta), path('*.evidence'), emit: evidence
    tuple val(meta), path('*.run.json'), emit: record
    tuple val(meta), path('*.{details,scores,allrank,fixrank,qiime2}.tsv'), emit: details, optional: true
    tuple val("${task.process}"), val('taxobayes'), eval('taxobayes --version | cut -d " " -f 2'), topic: versions, emit: versions_taxobayes

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    def name = "'" + meta.id.toString().replace("'", "'\\''") + "'"
    def database = version ? "db@${version}" : 'db'
    """
    name=${name}
    taxobayes combine ${database} ${scores} --out "results/\$name" --threads ${task.cpus} ${args}
    for file in results/*; do
        mv "\$file" "${prefix}\${file#results/"\$name"}"
    done
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    touch ${prefix}.{calls.tsv,kreport.txt,abundance.tsv,evidence,run.json}
    """
}
