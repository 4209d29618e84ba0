import ca.uhn.hl7v2.DefaultHapiContext;
import ca.uhn.hl7v2.HL7Exception;
import ca.uhn.hl7v2.model.Message;
import ca.uhn.hl7v2.model.v251.message.ORU_R01;
import ca.uhn.hl7v2.protocol.ReceivingApplication;
import ca.uhn.hl7v2.util.StandardSocketFactory;
import ca.uhn.hl7v2.util.Terser;
import ca.uhn.hl7v2.util.idgenerator.InMemoryIDGenerator;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * HAPI's MLLP server, with its default validation. Prints its port, and then a line of JSON for
 * each message: the fields whose paths are the arguments, and the observations. Ends with its input.
 */
public class Receiver implements ReceivingApplication<Message> {
  private final String[] paths;

  Receiver(String[] paths) {
    this.paths = paths;
  }

  public static void main(String[] paths) throws Exception {
    var context = new DefaultHapiContext();
    context.getLowerLayerProtocol().setCharset("UTF-8");
    // The default keeps its counter in a file.
    context.getParserConfiguration().setIdGenerator(new InMemoryIDGenerator());
    context.setSocketFactory(new LoopbackSockets());
    var server = context.newServer(0, false);
    server.registerApplication("ORU", "R01", new Receiver(paths));
    server.startAndWait();
    System.in.read();
    System.exit(0);
  }

  @Override
  public Message processMessage(Message message, Map<String, Object> metadata) throws HL7Exception {
    var fields = new TreeMap<String, Object>();
    for (String path : paths) {
      fields.put(path, new Terser(message).get("/." + path));
    }
    var observations = new ArrayList<List<String>>();
    var order = ((ORU_R01) message).getPATIENT_RESULT().getORDER_OBSERVATION();
    for (var group : order.getOBSERVATIONAll()) {
      var obx = group.getOBX();
      var value = obx.getObservationValue(0).getData();
      var code = obx.getObservationIdentifier().getIdentifier().getValue();
      var status = obx.getObservationResultStatus().getValue();
      observations.add(List.of(code, value.getName(), value.encode(), status));
    }
    fields.put("OBX", observations);
    try {
      System.out.println(new ObjectMapper().writeValueAsString(fields));
      return message.generateACK();
    } catch (IOException error) {
      throw new HL7Exception(error);
    }
  }

  @Override
  public boolean canProcess(Message message) {
    return true;
  }

  /** HAPI would listen on every address. */
  static class LoopbackSockets extends StandardSocketFactory {
    @Override
    public ServerSocket createServerSocket() throws IOException {
      return new ServerSocket() {
        @Override
        public void bind(SocketAddress ignored, int backlog) throws IOException {
          super.bind(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), backlog);
          System.out.println(getLocalPort());
        }
      };
    }
  }
}
