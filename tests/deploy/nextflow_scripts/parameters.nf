// Writes what the pipeline makes of each set of parameters in a file.

include { checked } from '../../../nextflow/workflows/parameters'

workflow {
    def cases = new groovy.json.JsonSlurperClassic().parseText(file(params.cases).text)
    file('answers.json').text = groovy.json.JsonOutput.toJson(cases.collect { given -> answer(given) })
}

def answer(given) {
    try {
        return checked(given)
    }
    catch (Exception failure) {
        return (failure.cause ?: failure).message
    }
}
