process TAXOBAYES_INFO {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_single'
    // A database keeps its path when it is updated.
    cache false

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(db, stageAs: 'db'), val(version)

    output:
    tuple val(meta), path('*.json'), emit: json
    tuple val("${task.process}"), val('taxobayes'), eval('taxobayes --version | cut -d " " -f 2'), topic: versions, emit: versions_taxobayes

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    def database = version ? "db@${version}" : 'db'
    """
    taxobayes db info ${database} --json ${args} > ${prefix}.json
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    echo '{"version": "stub", "method": "minimizer", "shards": 2, "shard_bytes": [0, 0]}' > ${prefix}.json
    """
}
