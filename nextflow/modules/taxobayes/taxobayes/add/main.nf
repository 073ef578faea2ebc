process TAXOBAYES_ADD {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_high'

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(genomes, stageAs: 'genomes/*'), path(files, stageAs: 'files/?/*'), path(taxonomy, stageAs: 'taxonomy/*'), path(labels, stageAs: 'labels/*')
    tuple val(meta2), path(db, stageAs: 'before/db')

    output:
    tuple val(meta), path("${prefix}"), emit: db
    tuple val(meta), path('*.{changes,probes}.tsv'), emit: impact, optional: true
    tuple val("${task.process}"), val('taxobayes'), eval('taxobayes --version | cut -d " " -f 2'), topic: versions, emit: versions_taxobayes

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    def memory = task.memory ? "--max-memory ${task.memory.toBytes()}" : ''
    def taxdump = taxonomy ? "--taxonomy ${taxonomy}" : ''
    def labelled = labels ? "--labels ${labels}" : ''
    """
    taxobayes add ${db} --genomes ${genomes} ${taxdump} ${labelled} --out ${prefix} \\
        --threads ${task.cpus} ${memory} ${args}
    """

    stub:
    prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    mkdir ${prefix}
    """
}
