import ca.uhn.hl7v2.DefaultHapiContext;
import ca.uhn.hl7v2.HapiContext;
import ca.uhn.hl7v2.app.Connection;
import ca.uhn.hl7v2.llp.MinLowerLayerProtocol;
import ca.uhn.hl7v2.model.Message;
import ca.uhn.hl7v2.util.Terser;
import ca.uhn.hl7v2.util.idgenerator.InMemoryIDGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/**
 * HAPI's MLLP client, with its default validation. Each line of input is JSON with a port on
 * 127.0.0.1, a message, and values to set in it by path. Prints a line of JSON for each answer.
 */
public class Sender {
  public static void main(String[] arguments) throws Exception {
    var context = new DefaultHapiContext();
    // This encodes each message in the character set of its MSH-18.
    context.setLowerLayerProtocol(new MinLowerLayerProtocol(true));
    // The default keeps its counter in a file.
    context.getParserConfiguration().setIdGenerator(new InMemoryIDGenerator());
    var json = new ObjectMapper();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      System.out.println(json.writeValueAsString(send(context, json.readTree(line))));
    }
    System.exit(0);
  }

  /** The code is empty if the connection ended with no answer. */
  static Map<String, String> send(HapiContext context, JsonNode request) throws Exception {
    Message message = context.getPipeParser().parse(request.get("message").asText());
    for (var value : request.get("values").properties()) {
      new Terser(message).set("/." + value.getKey(), value.getValue().asText());
    }
    Connection connection = context.newClient("127.0.0.1", request.get("port").asInt(), false);
    connection.getInitiator().setTimeout(120, TimeUnit.SECONDS);
    var exchange = new FutureTask<>(() -> connection.getInitiator().sendAndReceive(message));
    new Thread(exchange).start();
    // HAPI would wait for its whole timeout on a connection that has ended.
    while (connection.isOpen() && !exchange.isDone()) {
      Thread.sleep(5);
    }
    boolean isAnswered = exchange.isDone();
    context.getConnectionHub().discard(connection);
    if (!isAnswered) {
      return Map.of("code", "", "text", "");
    }
    var answer = new Terser(exchange.get());
    String text = answer.get("/.MSA-3");
    return Map.of("code", answer.get("/.MSA-1"), "text", text == null ? "" : text);
  }
}
