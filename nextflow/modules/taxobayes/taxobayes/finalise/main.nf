process TAXOBAYES_FINALISE {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_single'

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(pieces, stageAs: 'pieces/?/*')

    output:
    tuple val(meta), path("${prefix}"), emit: db
    tuple val("${task.process}"), val('taxobayes'), eval('taxobayes --version | cut -d " " -f 2'), topic: versions, emit: versions_taxobayes

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    def memory = task.memory ? "--max-memory ${task.memory.toBytes()}" : ''
    """
    taxobayes db finalise ${prefix} ${pieces} --threads ${task.cpus} ${memory} ${args}
    """

    stub:
    prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    mkdir ${prefix}
    """
}
