package taxobayes.nextflow;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** A `taxobayes serve` on this machine, which lives no longer than Nextflow. */
final class LocalService implements AutoCloseable {
    // Our end of its standard input closes even if the JVM is killed, and the subshell then ends it.
    private static final String TIED_TO_US = "exec 3<&0; (read -r _ <&3; kill $$ 2>&-) & exec \"$@\" </dev/null 3<&-";
    private static final int GRACE_SECONDS = 10;
    private static final int LOG_LINES_SHOWN = 5;

    private final Process process;
    private final Path addressFile;
    private final Path log;
    private volatile boolean stopping;

    LocalService(String database, Settings settings, Path scratch) {
        try {
            var folder = Files.createTempDirectory(Files.createDirectories(scratch), "service-");
            addressFile = folder.resolve("address");
            log = folder.resolve("service.log");
            var command = new ArrayList<>(List.of("sh", "-c", TIED_TO_US, "sh"));
            command.addAll(settings.command());
            command.addAll(List.of("serve", Path.of(database).toAbsolutePath().toString()));
            command.addAll(List.of("--listen", "127.0.0.1:0", "--address-file", addressFile.toString()));
            command.addAll(List.of("--spool", folder.toString()));
            settings.credentials().ifPresent(it -> command.addAll(List.of("--credentials", it.toString())));
            command.addAll(settings.serveArgs());
            process = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
        } catch (IOException error) {
            throw new Failure("cannot start the service: %s", error);
        }
    }

    String awaitAddress(Duration limit) {
        long end = System.nanoTime() + limit.toNanos();
        while (!Files.exists(addressFile)) {
            checkAlive();
            if (System.nanoTime() > end) {
                throw new Failure("the service is not listening after %d s. See %s", limit.toSeconds(), log);
            }
            LockSupport.parkNanos(MILLISECONDS.toNanos(50));
        }
        return text(addressFile).strip();
    }

    void checkAlive() {
        if (!process.isAlive()) {
            throw death();
        }
    }

    /** Tells `listener` if the service ends before it is asked to. */
    void onDeath(Consumer<Failure> listener) {
        process.onExit().thenRun(() -> {
            if (!stopping) {
                listener.accept(death());
            }
        });
    }

    private Failure death() {
        var lines = text(log).lines().toList();
        var last = lines.subList(Math.max(0, lines.size() - LOG_LINES_SHOWN), lines.size());
        return new Failure(
                "the service ended with status %d. Its log, %s, ends:\n%s", process.exitValue(), log, String.join("\n", last));
    }

    private static String text(Path file) {
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        } catch (IOException error) {
            throw new Failure("cannot read %s", error);
        }
    }

    @Override
    public void close() {
        stopping = true;
        var children = process.descendants().toList(); // `command` may be a wrapper
        process.destroy();
        process.onExit().completeOnTimeout(process, GRACE_SECONDS, SECONDS).join();
        process.destroyForcibly();
        children.forEach(ProcessHandle::destroyForcibly);
    }
}
