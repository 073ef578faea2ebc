import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.MetadataUtils;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import taxobayes.v1.ClassifyStreamRequest;
import taxobayes.v1.CoordinatorServiceGrpc;
import taxobayes.v1.Read;

/** Streams lines of an id, a tab and a sequence to a taxobayes coordinator; prints the calls. */
public final class Client {
  private static final int BATCH_READS = 250;
  private static final int BATCH_LETTERS = 1 << 20;

  public static void main(String[] arguments) throws Exception {
    String folder = System.getenv("TAXOBAYES_CREDENTIALS");
    ChannelCredentials transport = InsecureChannelCredentials.create();
    var metadata = new Metadata();
    if (folder != null && !folder.isEmpty()) {
      var authority = Path.of(folder, "ca.pem").toFile();
      transport = TlsChannelCredentials.newBuilder().trustManager(authority).build();
      metadata.put(
          Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER),
          "Bearer " + Files.readString(Path.of(folder, "token")).strip());
    }
    var channel =
        Grpc.newChannelBuilder(arguments[0], transport)
            .keepAliveTime(10, TimeUnit.SECONDS)
            .intercept(MetadataUtils.newAttachHeadersInterceptor(metadata))
            .build();
    try (var lines = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      var stream = CoordinatorServiceGrpc.newBlockingV2Stub(channel).classifyStream();
      // Each request gets one response, so a simple client can take turns.
      for (var batch = next(lines); batch.getReadsCount() > 0; batch = next(lines)) {
        stream.write(batch);
        for (var call : stream.read().getCallsList()) {
          System.out.println(call.getId() + "\t" + call.getTaxid() + "\t" + call.getName());
        }
      }
      stream.halfClose();
      stream.read(); // throws unless the status is OK
    } finally {
      channel.shutdownNow();
    }
  }

  private static ClassifyStreamRequest next(BufferedReader lines) throws Exception {
    var batch = ClassifyStreamRequest.newBuilder();
    for (int letters = 0; batch.getReadsCount() < BATCH_READS && letters < BATCH_LETTERS; ) {
      String line = lines.readLine();
      if (line == null) {
        break;
      }
      String[] cells = line.split("\t", 2);
      batch.addReads(Read.newBuilder().setId(cells[0]).setSequence(cells[1]));
      letters += cells[1].length();
    }
    return batch.build();
  }
}
