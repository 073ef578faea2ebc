// Records the versions of the software and the database, and runs MultiQC.

include { MULTIQC } from '../modules/local/multiqc/main'

workflow OVERVIEW {
    take:
    settings
    database // value channel: [facts, db, version]
    kreports // channel: [meta, kreport]
    versions // channel: [process, tool, version]

    main:
    // JSON is also YAML.
    software = versions
        .map { _process, _tool, version -> version }
        .unique()
        .toSortedList()
        .map { all -> groovy.json.JsonOutput.toJson([taxobayes: all, Nextflow: nextflow.version.toString()]) }
        .collectFile(name: 'software_mqc_versions.yml', newLine: true, storeDir: "${settings.outdir}/pipeline_info")

    if (!settings.skip_multiqc) {
        section = database
            .map { facts, _db, version -> groovy.json.JsonOutput.toJson(databaseSection(facts, version)) }
            .collectFile(name: 'database_mqc.json')
        sorted = kreports.toSortedList { one, other -> one[0].id <=> other[0].id }.filter { samples -> samples.size() > 0 }
        names = sorted
            .map { samples -> samples.withIndex(1).collect { sample, number -> "sample${number}.txt\t${sample[0].id}\n" }.join() }
            .collectFile(name: 'names.tsv')
        facts = section.concat(software.collectFile()).toList()
        MULTIQC(sorted.map { samples -> samples.collect { sample -> sample[1] } }, names, facts)
    }
}

def databaseSection(facts, version) {
    return [id: 'taxobayes_database', section_name: 'Database', plot_type: 'table', data: [(version): facts.subMap(['method', 'shards'])]]
}
