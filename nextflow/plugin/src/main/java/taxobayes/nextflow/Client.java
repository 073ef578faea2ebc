package taxobayes.nextflow;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.grpc.Channel;
import io.grpc.ChannelCredentials;
import io.grpc.ClientInterceptors;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.TlsChannelCredentials;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.stub.AbstractStub;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.regex.Pattern;
import taxobayes.v1.ClassifyRequest;
import taxobayes.v1.ClassifyResponse;
import taxobayes.v1.CoordinatorServiceGrpc;
import taxobayes.v1.DescribeDatabaseRequest;
import taxobayes.v1.DescribeDatabaseResponse;
import taxobayes.v1.GetLineagesRequest;
import taxobayes.v1.Taxon;
import taxobayes.v1.TaxonomyServiceGrpc;

/** Speaks gRPC to a coordinator. Every call has a deadline. */
final class Client implements AutoCloseable {
    private static final Pattern ADDRESS = Pattern.compile("(?:grpc://)?(([\\w.-]+|\\[[\\p{XDigit}:.]+]):\\d{1,5})/?");
    private static final Pattern LOOPBACK = Pattern.compile("localhost|127(\\.\\d+){3}|\\[::1]");
    private static final int MOST_RESPONSE_BYTES = 256 << 20;

    /** As grpc://HOST:PORT. */
    final String address;

    private final ManagedChannel connection;
    private final Channel channel;
    private final Duration timeout;

    Client(String given, Settings settings) {
        var parts = ADDRESS.matcher(given.strip());
        if (!parts.matches()) {
            throw new Failure("'%s' is not a service's address. Write it as grpc://HOST:PORT.", given);
        }
        address = "grpc://" + parts.group(1);
        timeout = settings.timeout();
        var folder = settings.credentials();
        if (folder.isEmpty() && !settings.insecure() && !LOOPBACK.matcher(parts.group(2)).matches()) {
            throw new Failure(
                    "%s is on another machine, so reads would travel unencrypted. Set taxobayes.credentials, "
                            + "or taxobayes.insecure on a network that you trust.", address);
        }
        var headers = new Metadata();
        try {
            var token = settings.token().isPresent() ? settings.token() : token(folder);
            token.ifPresent(it -> headers.put(
                    Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + it.strip()));
            connection = Grpc.newChannelBuilder("dns:///" + parts.group(1), transport(folder))
                    .proxyDetector(target -> null)
                    .maxInboundMessageSize(MOST_RESPONSE_BYTES)
                    .build();
        } catch (IOException | IllegalArgumentException error) {
            throw new Failure("%s: cannot connect with these settings: %s", address, error.getMessage());
        }
        channel = ClientInterceptors.intercept(connection, MetadataUtils.newAttachHeadersInterceptor(headers));
    }

    private static Optional<String> token(Optional<Path> folder) throws IOException {
        var file = folder.map(it -> it.resolve("token")).filter(Files::exists);
        return file.isPresent() ? Optional.of(Files.readString(file.get())) : Optional.empty();
    }

    private static ChannelCredentials transport(Optional<Path> credentials) throws IOException {
        if (credentials.isEmpty()) {
            return InsecureChannelCredentials.create();
        }
        var folder = credentials.get();
        var tls = TlsChannelCredentials.newBuilder().trustManager(folder.resolve("ca.pem").toFile());
        if (Files.exists(folder.resolve("client.pem"))) {
            tls.keyManager(folder.resolve("client.pem").toFile(), folder.resolve("client.key").toFile());
        }
        return tls.build();
    }

    /** Returns once the service is serving. `check` runs between tries, and may throw. */
    void awaitHealthy(Duration limit, Runnable check) {
        long end = System.nanoTime() + limit.toNanos();
        var why = "it has not answered";
        do {
            check.run();
            try {
                var health = HealthGrpc.newBlockingStub(channel).withDeadlineAfter(timeout.toMillis(), MILLISECONDS);
                if (health.check(HealthCheckRequest.getDefaultInstance()).getStatus() == ServingStatus.SERVING) {
                    return;
                }
                why = "it is still waiting for its database or its shards";
            } catch (StatusRuntimeException error) {
                why = explain(error.getStatus());
                connection.resetConnectBackoff();
            }
            LockSupport.parkNanos(MILLISECONDS.toNanos(200));
        } while (System.nanoTime() < end);
        throw new Failure("%s is not serving after %d s: %s", address, limit.toSeconds(), why);
    }

    DescribeDatabaseResponse describe() {
        var request = DescribeDatabaseRequest.getDefaultInstance();
        return call(CoordinatorServiceGrpc.newBlockingStub(channel), it -> it.describeDatabase(request));
    }

    ClassifyResponse classify(ClassifyRequest request) {
        return call(CoordinatorServiceGrpc.newBlockingStub(channel), it -> it.classify(request));
    }

    List<Taxon> lineage(int taxid) {
        var request = GetLineagesRequest.newBuilder().addTaxids(taxid).build();
        return call(TaxonomyServiceGrpc.newBlockingStub(channel), it -> it.getLineages(request))
                .getLineages(0)
                .getTaxaList();
    }

    private <S extends AbstractStub<S>, R> R call(S stub, Function<S, R> method) {
        try {
            return method.apply(stub.withDeadlineAfter(timeout.toMillis(), MILLISECONDS));
        } catch (StatusRuntimeException error) {
            throw new Failure("%s: %s", address, explain(error.getStatus()));
        }
    }

    private String explain(Status status) {
        if (status.getCode() == Status.Code.DEADLINE_EXCEEDED) {
            return "no answer within %d s".formatted(timeout.toSeconds());
        }
        return status.getCause() == null ? status.getDescription() : status.getCause().getMessage();
    }

    @Override
    public void close() {
        connection.shutdownNow();
    }
}
