// Checks the parameters against nextflow_schema.json, and against each other.

def schemaGroups() {
    return new groovy.json.JsonSlurperClassic().parseText(moduleDir.resolveSibling('nextflow_schema.json').text)['$defs'].values()
}

def usage() {
    def groups = schemaGroups().collect { group ->
        def lines = group['properties'].collect { name, rule ->
            def choices = rule['enum'] ? " One of: ${rule['enum'].join(', ')}." : ''
            "  --${name.padRight(16)}${rule.description}${choices}${rule['default'] ? " [${rule['default']}]" : ''}"
        }
        ([group.title] + lines).join('\n')
    }
    return (['nextflow run taxobayes/nextflow --input SHEET --db DB --outdir DIR'] + groups).join('\n\n')
}

// Newer versions of Nextflow leave every value from the command line as text.
def typed(name, value, rule) {
    def text = value?.toString()
    def pattern = rule.pattern ?: [boolean: '(?i)true|false', integer: /[1-9]\d{0,8}/][rule.type]
    if (!text) {
        return null
    }
    if (rule.type == 'string' && text == 'true') {
        error("--${name} needs a value. One that starts with a hyphen is written --${name}='VALUE'.")
    }
    if (rule['enum'] && !(text in rule['enum'])) {
        error("--${name} must be one of ${rule['enum'].join(', ')}, not '${text}'")
    }
    if (pattern && !(text ==~ pattern)) {
        error("--${name} cannot be '${text}'. ${rule.description}")
    }
    if (rule.exists && !file(text, glob: false).exists()) {
        error("--${name}: ${text}: No such file or directory")
    }
    return rule.type == 'boolean' ? text.toBoolean() : rule.type == 'integer' ? text.toInteger() : text
}

def checked(given) {
    def rules = schemaGroups().collectEntries { group -> group['properties'] }
    def unknown = given.keySet() - rules.keySet()
    if (unknown) {
        error("There is no parameter --${unknown.first()}. --help lists them.")
    }
    def settings = rules.collectEntries { name, rule -> [name, typed(name, given[name], rule)] }
    def remote = settings.db?.startsWith('grpc://')
    def building = settings.genomes && !settings.db
    def ownCopy = file("${settings.outdir}/database", glob: false)
    def conflicts = [
        'Give --outdir, the folder for the results.': !settings.outdir,
        'Give --db, or --genomes to build a database.': !settings.db && !settings.genomes,
        'Give --input, a sample sheet.': !settings.input && !settings.genomes,
        '--taxonomy and --labels describe --genomes, which is not given.': !settings.genomes && (settings.taxonomy || settings.labels),
        '--method and --shards are for building. The database of --db has its own.': !building && (settings.method || settings.shards),
        'A service is updated with `taxobayes add grpc://HOST:PORT`. Leave out --genomes.': remote && settings.genomes,
        '--audit needs the folder of the database, not a service.': remote && settings.audit,
        'A --db at grpc:// can only be used in --mode service.': remote && settings.mode && settings.mode != 'service',
        'The updated database would replace the one in --db. Choose another --outdir.': settings.genomes && settings.db && !remote && ownCopy.exists() && isWithin(settings.db, ownCopy),
        'Give --image, the path of a SIF file. containers/ has its definition.': workflow.containerEngine in ['singularity', 'apptainer'] && settings.image == rules.image['default'],
    ].findAll { _message, applies -> applies }
    if (conflicts) {
        error(conflicts.keySet().join('\n'))
    }
    def credentials = settings.credentials ?: System.getenv('TAXOBAYES_CREDENTIALS')
    return settings + [credentials: credentials, remote: remote, mode: remote ? 'service' : settings.mode ?: 'embedded', shards: settings.shards ?: 1]
}

def isWithin(path, folder) {
    def inner = file(path, glob: false)
    return inner.exists() && (inner.scheme == 'file' && folder.scheme == 'file' ? inner.toRealPath().startsWith(folder.toRealPath()) : inner == folder)
}
