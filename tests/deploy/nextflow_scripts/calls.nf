include { classifyReads ; databaseInfo ; lineageOf } from 'plugin/nf-taxobayes'

workflow {
    def facts = [info: databaseInfo(), lineage: lineageOf(21), unknown: lineageOf(999999)]
    file('facts.json').text = groovy.json.JsonOutput.toJson(facts)

    records = channel.fromPath(params.reads).splitFastq(record: true)
    single = records.classifyReads(mu: 0.25).map { call -> ['single.tsv', "${call.id}\t${call.taxid}\n"] }
    paired = records
        .map { read -> [read.readHeader, read.readString, read.readString.reverse()] }
        .classifyReads()
        .map { call -> ['paired.tsv', "${call.id}\t${call.taxid}\n"] }
    single.mix(paired).toList().subscribe { rows ->
        rows.groupBy { row -> row[0] }.each { name, own -> file(name).text = own.collect { row -> row[1] }.join() }
    }
}
