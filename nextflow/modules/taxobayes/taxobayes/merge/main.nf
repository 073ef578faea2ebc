process TAXOBAYES_MERGE {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_single'

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(evidence, stageAs: 'saved/?/*')

    output:
    tuple val(meta), path('*.tsv'), emit: tables
    tuple val(meta), path('*.biom'), emit: biom
    tuple val(meta), path('*.html'), emit: html
    tuple val("${task.process}"), val('taxobayes'), eval('taxobayes --version | cut -d " " -f 2'), topic: versions, emit: versions_taxobayes

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    taxobayes merge ${evidence} --out ${prefix} --threads ${task.cpus} ${args}
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    touch ${prefix}.{reads.tsv,shares.tsv,samples.tsv,braycurtis.tsv,biom,html}
    """
}
