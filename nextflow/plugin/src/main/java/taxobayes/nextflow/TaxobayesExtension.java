package taxobayes.nextflow;

import groovyx.gpars.dataflow.DataflowReadChannel;
import groovyx.gpars.dataflow.DataflowWriteChannel;
import groovyx.gpars.dataflow.operator.PoisonPill;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import nextflow.Session;
import nextflow.extension.CH;
import nextflow.file.FileHelper;
import nextflow.plugin.extension.Factory;
import nextflow.plugin.extension.Function;
import nextflow.plugin.extension.Operator;
import nextflow.plugin.extension.PluginExtensionPoint;
import org.codehaus.groovy.runtime.MethodClosure;

/** What a script can include from 'plugin/nf-taxobayes'. docs/nextflow.md describes each. */
@SuppressWarnings({"rawtypes", "unchecked"})
public class TaxobayesExtension extends PluginExtensionPoint {
    private Session session;
    private Staging staging;

    @Override
    protected void init(Session session) {
        this.session = session;
        staging = new Staging(session.getWorkDir().resolve("taxobayes"));
    }

    /** Emits [meta, files, layouts] for each sample. */
    @Factory
    public DataflowWriteChannel fromSampleSheet(Object sheet) {
        var items = new ArrayList<Object>();
        for (var sample : SampleSheet.read(path(sheet))) {
            var meta = new LinkedHashMap<String, Object>();
            meta.put("id", sample.name());
            meta.put("single_end", sample.layouts().stream().allMatch("single"::equals));
            var files = sample.files().stream().map(staging::stageable).collect(Collectors.toList());
            items.add(new ArrayList<>(List.of(meta, files, sample.layouts())));
        }
        items.add(PoisonPill.getInstance());
        var samples = CH.create();
        Runnable emit = () -> items.forEach(samples::bind);
        session.addIgniter(new MethodClosure(emit, "run"));
        return samples;
    }

    @Operator
    public DataflowWriteChannel classifyReads(DataflowReadChannel reads) {
        return classifyReads(reads, Map.of());
    }

    @Operator
    public DataflowWriteChannel classifyReads(DataflowReadChannel reads, Map options) {
        return new ClassifyOperator(session, options).apply(reads);
    }

    @Function
    public Map<String, Object> databaseInfo() {
        return Service.of(session).info();
    }

    /** From the root down; empty for an unknown taxid. */
    @Function
    public List<Map<String, Object>> lineageOf(Object taxid) {
        if (!String.valueOf(taxid).matches("\\d{1,10}") || Long.parseLong(taxid.toString()) > Integer.MAX_VALUE) {
            throw new Failure("lineageOf takes a taxid, not '%s'", taxid);
        }
        return Service.of(session).client().lineage(Integer.parseInt(taxid.toString())).stream()
                .map(it -> Map.<String, Object>of("taxid", it.getTaxid(), "rank", it.getRank(), "name", it.getName()))
                .collect(Collectors.toList());
    }

    /** Makes a running service the run's. `settings` are as in the config's scope. */
    @Function
    public Map<String, Object> useService(Object address, Map settings) {
        Service.of(session).connect(address.toString(), settings);
        return databaseInfo();
    }

    /** Starts the run's service on a database that may not have existed when the run began. */
    @Function
    public Map<String, Object> serveDatabase(Object database, Map settings) {
        Service.of(session).serve(database.toString(), settings);
        return databaseInfo();
    }

    @Function
    public Path stageable(Object path) {
        return staging.stageable(path(path));
    }

    /** Gives [genomes, files]. */
    @Function
    public List<Object> stageableGenomes(Object genomes) {
        var ready = Genomes.of(path(genomes), staging);
        return new ArrayList<>(List.of(ready.genomes(), new ArrayList<>(ready.files())));
    }

    @Function
    public String fingerprint(Object path) {
        return Staging.fingerprint(path(path));
    }

    /** Unlike Nextflow's file(), this takes wildcards as letters. */
    private static Path path(Object given) {
        var path = given instanceof Path it ? it : FileHelper.asPath(given.toString());
        return path.toAbsolutePath();
    }
}
