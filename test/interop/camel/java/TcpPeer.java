import com.fasterxml.jackson.databind.ObjectMapper;
import io.netty.handler.codec.LengthFieldPrepender;
import io.netty.handler.codec.string.*;
import java.io.File;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.netty.ChannelHandlerFactories;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.mina.core.service.IoHandlerAdapter;
import org.apache.mina.core.session.IoSession;
import org.apache.mina.filter.codec.*;
import org.apache.mina.filter.codec.serialization.ObjectSerializationCodecFactory;
import org.apache.mina.filter.codec.textline.*;
import org.apache.mina.transport.socket.nio.*;

/** For each link it serves one port, where it puts brackets around a message, and sends its texts to another. */
public class TcpPeer {
  /** `options` are those of Camel's netty:, or for MINA "lines" or "objects". */
  record Link(String scheme, String options, int serves, int calls, List<String> texts) {}

  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    DefaultCamelContext camel = new DefaultCamelContext();
    camel.getRegistry().bind("frames", ChannelHandlerFactories.newLengthFieldBasedFrameDecoder(1 << 20, 0, 3, -3, 3));
    camel.getRegistry().bind("length", new LengthFieldPrepender(3, true));
    camel.getRegistry().bind("plainFrames", ChannelHandlerFactories.newLengthFieldBasedFrameDecoder(1 << 20, 0, 4, 0, 4));
    camel.getRegistry().bind("plainLength", new LengthFieldPrepender(4));
    camel.getRegistry().bind("toText", new StringDecoder(StandardCharsets.UTF_8));
    camel.getRegistry().bind("fromText", new StringEncoder(StandardCharsets.UTF_8));
    camel.start();
    List<Object> replies = new ArrayList<>();
    for (Link link : json.readValue(new File(arguments[0]), Link[].class))
      replies.add(link.scheme().equals("netty") ? withCamel(camel, link) : withMina(link));
    json.writeValue(new File(arguments[1]), replies);
    Runtime.getRuntime().halt(0);
  }

  private static List<String> withCamel(DefaultCamelContext camel, Link link) throws Exception {
    String uri = "netty:tcp://127.0.0.1:%d?decoderMaxLineLength=1000000&" + link.options();
    RouteBuilder.addRoutes(camel, routes -> routes.from(uri.formatted(link.serves())).setBody().simple("[${body}]"));
    var template = camel.createProducerTemplate();
    return link.texts().stream().map(text -> template.requestBody(uri.formatted(link.calls()), text, String.class)).toList();
  }

  private static ProtocolCodecFilter codecOf(Link link) {
    if (link.options().equals("objects")) return new ProtocolCodecFilter(new ObjectSerializationCodecFactory());
    var lines = new TextLineCodecFactory(StandardCharsets.UTF_8, LineDelimiter.WINDOWS, LineDelimiter.WINDOWS);
    lines.setDecoderMaxLineLength(1 << 20);
    return new ProtocolCodecFilter(lines);
  }

  private static List<Object> withMina(Link link) throws Exception {
    var acceptor = new NioSocketAcceptor(1);
    acceptor.getFilterChain().addLast("codec", codecOf(link));
    acceptor.setHandler(new IoHandlerAdapter() {
      @Override
      public void messageReceived(IoSession session, Object message) {
        session.write("[" + message + "]");
      }
    });
    acceptor.bind(new InetSocketAddress("127.0.0.1", link.serves()));
    var connector = new NioSocketConnector(1);
    connector.getFilterChain().addLast("codec", codecOf(link));
    connector.getSessionConfig().setUseReadOperation(true);
    IoSession session = connector.connect(new InetSocketAddress("127.0.0.1", link.calls())).await().getSession();
    List<Object> replies = new ArrayList<>();
    for (String text : link.texts()) {
      session.write(text);
      replies.add(session.read().await().getMessage());
    }
    return replies;
  }
}
