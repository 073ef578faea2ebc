package taxobayes.nextflow;

import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import nextflow.file.FileHelper;

/** The config scope `taxobayes { }`. */
final class Settings {
    private static final List<String> NAMES = List.of(
            "address", "database", "command", "serveArgs", "credentials", "insecure", "timeout",
            "startTimeout", "record");

    private final Map<?, ?> scope;

    static Settings of(Map<?, ?> config) {
        return new Settings(config.get("taxobayes") instanceof Map<?, ?> given ? given : Map.of());
    }

    /** These settings, changed by the values that are not null. */
    Settings with(Map<?, ?> changes) {
        var merged = new HashMap<Object, Object>(scope);
        changes.forEach((name, value) -> merged.put(name, value == null ? scope.get(name) : value));
        return new Settings(merged);
    }

    private Settings(Map<?, ?> scope) {
        this.scope = scope;
        for (var name : scope.keySet()) {
            if (!NAMES.contains(name.toString())) {
                throw new Failure("there is no setting taxobayes.%s. There are: %s", name, String.join(", ", NAMES));
            }
        }
        if (address().isPresent() && database().isPresent()) {
            throw new Failure("set taxobayes.address for a running service, or taxobayes.database to start one, not both");
        }
    }

    /** A running service. */
    Optional<String> address() {
        return text("address");
    }

    /** FOLDER or FOLDER@VERSION, to serve for as long as the run lasts. */
    Optional<String> database() {
        return text("database");
    }

    List<String> command() {
        return words("command", List.of("taxobayes"));
    }

    List<String> serveArgs() {
        return words("serveArgs", List.of());
    }

    /** A folder that `taxobayes credentials` wrote. */
    Optional<Path> credentials() {
        return text("credentials").or(() -> variable("TAXOBAYES_CREDENTIALS")).map(it -> Path.of(it).toAbsolutePath());
    }

    Optional<String> token() {
        return variable("TAXOBAYES_TOKEN");
    }

    boolean insecure() {
        return text("insecure").or(() -> variable("TAXOBAYES_INSECURE")).orElse("").matches("(?i)1|true|yes|on");
    }

    /** How long a running service may take over any answer. */
    Duration timeout() {
        return duration("timeout", "1 min");
    }

    /** How long a service that we start may take to load its database. */
    Duration startTimeout() {
        return duration("startTimeout", "30 min");
    }

    Optional<Path> record() {
        return text("record").map(FileHelper::asPath);
    }

    private Optional<String> text(String name) {
        return Optional.ofNullable(scope.get(name)).map(Object::toString).filter(it -> !it.isBlank());
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).filter(it -> !it.isBlank());
    }

    private List<String> words(String name, List<String> otherwise) {
        if (scope.get(name) instanceof List<?> words) {
            return words.stream().map(Object::toString).toList();
        }
        return text(name).map(it -> List.of(it.strip().split("\\s+"))).orElse(otherwise);
    }

    private Duration duration(String name, String otherwise) {
        var text = text(name).orElse(otherwise);
        // Nextflow would take a bare number as milliseconds.
        if (text.matches(".*[A-Za-z:].*")) {
            try {
                return Duration.ofMillis(nextflow.util.Duration.of(text).toMillis());
            } catch (IllegalArgumentException notADuration) {
                // reported below
            }
        }
        throw new Failure("taxobayes.%s must be a time with its unit, such as '30s' or '5 min', not '%s'", name, text);
    }
}
