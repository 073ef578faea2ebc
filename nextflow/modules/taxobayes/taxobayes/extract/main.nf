process TAXOBAYES_EXTRACT {
    tag "${meta.id.toString().replaceAll(/[^\w-]/, '_')}"
    label 'process_low'

    conda "${moduleDir}/environment.yml"
    container "taxobayes:0.1.0"

    input:
    tuple val(meta), path(evidence, stageAs: 'saved/*'), path(reads, stageAs: 'reads/?/*', arity: '1..*'), val(layout)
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
    def inputs = layout == 'paired' ? reads.collate(2).collect { pair -> "${pair[0]} --mates ${pair[1]}" }.join(' ') : "${reads}"
    def outputs = layout == 'paired'
        ? "--out ${prefix}.extracted_1.${format}.gz --out-mates ${prefix}.extracted_2.${format}.gz"
        : "--out ${prefix}.extracted.${format}.gz"
    def interleaved = layout == 'interleaved' ? '--interleaved' : ''
    """
    taxobayes extract ${evidence} ${inputs} ${interleaved} ${taxa.join(' ')} ${outputs} \\
        --threads ${task.cpus} ${args}
    """

    stub:
    def prefix = task.ext.prefix ?: meta.id.toString().replaceAll(/[^\w-]/, '_')
    """
    echo "" | gzip > ${prefix}.extracted.fastq.gz
    """
}
