package taxobayes.nextflow;

import groovy.json.JsonOutput;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import nextflow.Session;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The one service that a run uses, whether it was running already or is ours. */
final class Service {
    // Nextflow shows on the console only the messages of loggers in its own package.
    private static final Logger LOG = LoggerFactory.getLogger("nextflow.taxobayes");
    private static final Map<Session, Service> OF_SESSION = new ConcurrentHashMap<>();

    private final Session session;
    private Settings settings;
    private volatile LocalService local;
    private volatile Client client;
    private volatile boolean stopped;

    private Service(Session session) {
        this.session = session;
        settings = Settings.of(session.getConfig());
    }

    static Service of(Session session) {
        return OF_SESSION.computeIfAbsent(session, Service::new);
    }

    /** Starts, or connects to, the service that the config names, if it names one. */
    synchronized void open() {
        settings.database().ifPresent(database -> serve(database, Map.of()));
        settings.address().ifPresent(address -> connect(address, Map.of()));
    }

    private void begin(Map<?, ?> changes) {
        if (local != null || client != null || stopped) {
            throw new Failure("a run has one service, and this run has had its own");
        }
        settings = settings.with(changes);
    }

    synchronized void connect(String address, Map<?, ?> changes) {
        begin(changes);
        client = new Client(address, settings);
        client.awaitHealthy(settings.timeout(), () -> {});
        record();
    }

    synchronized void serve(String database, Map<?, ?> changes) {
        begin(changes);
        var work = session.getWorkDir();
        var onDisk = work.getFileSystem() == FileSystems.getDefault() ? work : Path.of(".nextflow").toAbsolutePath();
        local = new LocalService(database, settings, onDisk.resolve("taxobayes"));
        client = new Client(local.awaitAddress(settings.startTimeout()), settings);
        client.awaitHealthy(settings.startTimeout(), local::checkAlive);
        local.onDeath(this::abort);
        record();
    }

    synchronized Client client() {
        if (client == null) {
            throw new Failure("there is no service. Set taxobayes.address or taxobayes.database, or call useService or serveDatabase.");
        }
        return client;
    }

    Map<String, Object> info() {
        var served = client().describe();
        var info = new LinkedHashMap<String, Object>();
        info.put("address", client.address);
        info.put("version", served.getVersion());
        info.put("method", served.getMethod());
        info.put("shards", served.getShards());
        info.put("software", served.getSoftware());
        return info;
    }

    /** Ends the run from any thread. Session.abort alone would not say why. */
    void abort(Failure failure) {
        if (!session.isAborted()) {
            LOG.error(failure.getMessage());
            session.abort(failure);
        }
    }

    private void record() {
        var info = info();
        LOG.info("taxobayes: {} serves database version {}", info.get("address"), info.get("version"));
        settings.record().map(Path::toAbsolutePath).ifPresent(file -> {
            try {
                Files.createDirectories(file.getParent());
                Files.writeString(file, JsonOutput.prettyPrint(JsonOutput.toJson(info)) + "\n");
            } catch (IOException error) {
                throw new Failure("%s: cannot write: %s", file, error);
            }
        });
    }

    /** Not synchronized, so that it can end a service that another thread is waiting for. */
    void stop() {
        stopped = true;
        if (client != null) {
            client.close();
        }
        if (local != null) {
            local.close();
        }
    }
}
