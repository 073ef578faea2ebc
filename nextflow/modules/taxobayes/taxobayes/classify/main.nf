process TAXOBAYES_CLASSIFY {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_medium'

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(reads, stageAs: 'reads/?/*', arity: '1..*'), val(layouts)
    tuple val(meta2), path(db, stageAs: 'db'), val(version)
    tuple val(address), path(credentials, stageAs: 'credentials')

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
    def memory = task.memory ? "--max-memory ${task.memory.toBytes()}" : ''
    def name = "'" + meta.id.toString().replace("'", "'\\''") + "'"
    def database = address ?: version ? "db@${version}" : 'db'
    def environment = credentials ? 'TAXOBAYES_CREDENTIALS=credentials' : ''
    def files = reads.iterator()
    def runs = layouts.collect { layout -> [meta.id, files.next(), layout == 'paired' ? files.next() : '', layout == 'interleaved'] }
    def rows = runs
        .collect { cells -> cells.collect { cell -> '"' + cell.toString().replace('"', '""') + '"' }.join(',') }
        .collect { row -> "'" + row.replace("'", "'\\''") + "'" }
    """
    name=${name}
    printf '%s\\n' sample,fastq_1,fastq_2,interleaved ${rows.join(' ')} > samples.csv
    ${environment} taxobayes classify '${database}' --samples samples.csv --out results \\
        --threads ${task.cpus} ${memory} ${args}
    for file in results/*; do
        mv "\$file" "${prefix}\${file#results/"\$name"}"
    done

    # A service may have been updated since the run began.
    if ${address && version ? 'true' : 'false'} && ! grep -qF '"version": "${version}"' ${prefix}.run.json; then
        echo "taxobayes: ${address} no longer serves version ${version}. Run again with -resume." >&2
        exit 1
    fi
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    touch ${prefix}.{calls.tsv,kreport.txt,abundance.tsv,evidence,run.json}
    """
}
