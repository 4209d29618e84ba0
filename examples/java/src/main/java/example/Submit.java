package example;

import com.google.protobuf.ByteString;
import endoparse.v1.CreateProcedureRequest;
import endoparse.v1.Event;
import endoparse.v1.GetReportRequest;
import endoparse.v1.Measure;
import endoparse.v1.Outcome;
import endoparse.v1.Procedure;
import endoparse.v1.ProcedureServiceGrpc;
import endoparse.v1.RecordingServiceGrpc;
import endoparse.v1.Report;
import endoparse.v1.UploadEnd;
import endoparse.v1.UploadHeader;
import endoparse.v1.UploadRecordingRequest;
import endoparse.v1.WatchProcedureRequest;
import io.grpc.Channel;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeMap;

/** Sends a video to an endoparse server over gRPC, waits, and prints the report's measures. */
public final class Submit {
  private static final int BLOCK_BYTES = 1 << 20;

  public static void main(String[] args) throws IOException, InterruptedException {
    if (args.length < 3 || args.length > 4 || !Files.isRegularFile(Path.of(args[1]))) {
      System.err.println("usage: Submit HOST:PORT VIDEO colonoscopy|egd [MODEL]");
      System.exit(2);
    }
    var procedure = Procedure.newBuilder().setProcedure(args[2]);
    if (args.length == 4) {
      procedure.setModel(args[3]);
    }
    ManagedChannel channel = connect(args[0]);
    try {
      String id = create(channel, procedure.build());
      System.out.println("procedure: " + id);
      upload(channel, id, Path.of(args[1]));
      print(awaitReport(channel, id));
    } catch (StatusException error) {
      System.err.println(error.getMessage());
      System.exit(1);
    } finally {
      channel.shutdownNow();
    }
  }

  private static ManagedChannel connect(String address) {
    // Neither a token nor a patient's video may cross a network in the clear.
    boolean isLocal = address.matches("(localhost|127\\.0\\.0\\.1|\\[::1]):\\d+");
    var credentials = isLocal ? InsecureChannelCredentials.create() : TlsChannelCredentials.create();
    var headers = new Metadata();
    String token = System.getenv().getOrDefault("ENDOPARSE_TOKEN", "");
    if (!token.isEmpty()) {
      var key = Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
      headers.put(key, "Bearer " + token);
    }
    return Grpc.newChannelBuilder(address, credentials)
        .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
        .build();
  }

  private static String create(Channel channel, Procedure procedure) throws StatusException {
    var request = CreateProcedureRequest.newBuilder().setProcedure(procedure).build();
    return ProcedureServiceGrpc.newBlockingV2Stub(channel).createProcedure(request).getId();
  }

  /** Each write waits for the server, so the video is never held in memory. */
  private static void upload(Channel channel, String id, Path video)
      throws IOException, InterruptedException, StatusException {
    var call = RecordingServiceGrpc.newBlockingV2Stub(channel).uploadRecording();
    var message = UploadRecordingRequest.newBuilder();
    var header = UploadHeader.newBuilder().setProcedureId(id).setSizeBytes(Files.size(video));
    boolean isOpen = call.write(message.setHeader(header).build());
    try (InputStream file = Files.newInputStream(video)) {
      byte[] block;
      while (isOpen && (block = file.readNBytes(BLOCK_BYTES)).length > 0) {
        isOpen = call.write(message.setData(ByteString.copyFrom(block)).build());
      }
    }
    call.write(message.setEnd(UploadEnd.getDefaultInstance()).build());
    call.halfClose();
    // This throws if the recording was refused.
    call.read();
  }

  private static Report awaitReport(Channel channel, String id)
      throws InterruptedException, StatusException {
    var procedures = ProcedureServiceGrpc.newBlockingV2Stub(channel);
    var watch = WatchProcedureRequest.newBuilder().setProcedureId(id).build();
    var events = procedures.watchProcedure(watch);
    for (Event event = events.read(); event != null; event = events.read()) {
      Outcome outcome = event.getOutcome();
      if (outcome.hasError()) {
        throw Status.ABORTED.withDescription(outcome.getError().getMessage()).asException();
      }
    }
    return procedures.getReport(GetReportRequest.newBuilder().setProcedureId(id).build());
  }

  private static void print(Report report) {
    System.out.println("status: " + report.getStatus());
    new TreeMap<>(report.getMeasuresMap())
        .forEach((name, measure) -> System.out.println(name + ": " + text(measure)));
  }

  private static String text(Measure measure) {
    // Check the reason first, because a null value reads as 0 and as false.
    if (measure.hasReason()) {
      return "unknown (" + measure.getReason() + ")";
    }
    var value = measure.getValue();
    return String.valueOf(value.hasBoolValue() ? value.getBoolValue() : value.getNumberValue());
  }
}
