package taxobayes.nextflow;

import com.google.common.hash.Hashing;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.ProviderMismatchException;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;

/** Prepares inputs in a folder of the work directory. The same input gets the same path in every run. */
record Staging(Path folder) {
    // Nextflow puts an input's real path into a shell script, where it leaves $ and wildcards live,
    // and into a container's mounts, where quotes, colons and commas have a meaning.
    private static final Pattern UNSAFE = Pattern.compile("[^\\p{L}\\p{N}/._+@%=~ ()-]");

    /** The file or folder itself or, if its path would not stay text, hard links to it, or else a copy. */
    Path stageable(Path given) {
        if (!isLocal(given)) {
            return given;
        }
        var source = real(given);
        var name = given.getFileName().toString();
        if (!UNSAFE.matcher(source + name).find()) {
            return given;
        }
        var alias = place(fingerprint(source), name);
        try {
            for (var file : files(source)) {
                var target = file.equals(source) ? alias : alias.resolve(source.relativize(file).toString());
                if (!Files.exists(target)) {
                    share(file.toRealPath(), target);
                }
            }
        } catch (IOException error) {
            throw new Failure("%s: cannot be staged: %s", given, error);
        }
        return alias;
    }

    Path written(String name, String text) {
        var target = place(digest(text), name);
        try {
            if (!Files.exists(target)) {
                Files.move(Files.writeString(draft(target), text), target, StandardCopyOption.REPLACE_EXISTING);
            }
        } catch (IOException error) {
            throw new Failure("%s: cannot write: %s", target, error);
        }
        return target;
    }

    /** A hash of the names, sizes and times of all that is within. Nextflow looks only at a folder's own. */
    static String fingerprint(Path path) {
        var facts = new StringBuilder(path.toUri().toString());
        try {
            for (var file : isLocal(path) ? files(path) : List.<Path>of()) {
                facts.append(List.of(file, Files.size(file), Files.getLastModifiedTime(file)));
            }
        } catch (IOException error) {
            throw new Failure("%s: cannot read: %s", path, error);
        }
        return digest(facts.toString());
    }

    static Path real(Path path) {
        try {
            return isLocal(path) ? path.toRealPath() : path;
        } catch (IOException error) {
            throw new Failure("%s: No such file or directory", path);
        }
    }

    private static boolean isLocal(Path path) {
        return path.getFileSystem() == FileSystems.getDefault();
    }

    private static List<Path> files(Path top) throws IOException {
        try (var all = Files.walk(top, FileVisitOption.FOLLOW_LINKS)) {
            return all.filter(Files::isRegularFile).sorted().toList();
        } catch (UncheckedIOException error) {
            throw error.getCause();
        }
    }

    private static void share(Path file, Path target) throws IOException {
        var draft = draft(target);
        try {
            Files.createLink(draft, file);
        } catch (IOException | UnsupportedOperationException | ProviderMismatchException cannotLink) {
            Files.copy(file, draft);
        }
        Files.move(draft, target, StandardCopyOption.REPLACE_EXISTING);
    }

    private static Path draft(Path target) throws IOException {
        return Files.createDirectories(target.getParent()).resolve("." + UUID.randomUUID());
    }

    private Path place(String digest, String name) {
        return folder.resolve(digest).resolve(UNSAFE.matcher(name).replaceAll("_"));
    }

    private static String digest(String text) {
        return Hashing.sha256().hashString(text, StandardCharsets.UTF_8).toString().substring(0, 32);
    }
}
