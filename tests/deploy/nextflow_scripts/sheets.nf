// Writes what the plugin makes of each sheet in a folder.

include { fromSampleSheet } from 'plugin/nf-taxobayes'

workflow {
    files("${params.folder}/*.{csv,tsv,txt,gz}").each { sheet -> describe(sheet) }
}

def describe(sheet) {
    def answer = sheet.resolveSibling("${sheet.name}.json")
    try {
        channel.fromSampleSheet(sheet)
            .map { meta, reads, layouts -> [meta.id, reads.collect { path -> path.name }, layouts] }
            .toList()
            .subscribe { samples -> answer.text = groovy.json.JsonOutput.toJson(samples) }
    }
    catch (Exception failure) {
        answer.text = groovy.json.JsonOutput.toJson((failure.cause ?: failure).message)
    }
}
