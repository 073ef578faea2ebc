process TAXOBAYES_EXTRACT {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_low'

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(evidence, stageAs: 'saved/*'), path(reads, stageAs: 'reads/?/*', arity: '1..*'), val(layouts)
    val keep
    val drop

    output:
    tuple val(meta), path('*.extracted*.gz'), emit: reads
    tuple val("${task.process}"), val('taxobayes'), eval('taxobayes --version | cut -d " " -f 2'), topic: versions, emit: versions_taxobayes

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    def taxa = (keep.collect { taxon -> '--keep=' + taxon } + drop.collect { taxon -> '--drop=' + taxon })
        .collect { option -> "'" + option.replace("'", "'\\''") + "'" }
    def format = reads.every { file -> file.name =~ /(?i)\.(fa|fna|fas|fasta)(\.\w+)?$/ } ? 'fasta' : 'fastq'
    def files = reads.iterator()
    def inputs = layouts.collect { layout -> layout == 'paired' ? "${files.next()} --mates ${files.next()}" : "${files.next()}" }.join(' ')
    def outputs = 'paired' in layouts
        ? "--out ${prefix}.extracted_1.${format}.gz --out-mates ${prefix}.extracted_2.${format}.gz"
        : "--out ${prefix}.extracted.${format}.gz"
    def singles = 'single' in layouts && layouts.toSet().size() > 1 ? "--out-singles ${prefix}.extracted_singles.${format}.gz" : ''
    def interleaved = layouts.every { layout -> layout == 'interleaved' } ? '--interleaved' : ''
    """
    taxobayes extract ${evidence} ${inputs} ${interleaved} ${taxa.join(' ')} ${outputs} ${singles} \\
        --threads ${task.cpus} ${args}
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    echo "" | gzip > ${prefix}.extracted.fastq.gz
    """
}
