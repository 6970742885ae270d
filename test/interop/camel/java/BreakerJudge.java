import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.resilience4j.circuitbreaker.*;
import java.io.File;
import java.io.IOException;
import java.time.*;
import java.util.*;
import java.util.concurrent.TimeUnit;

/** Plays scripts of calls on Resilience4j's circuit breaker, and writes what became of each call. */
public class BreakerJudge {
  record Script(int threshold, int window, int least, int trials, List<String> calls) {}

  private static class SetClock extends Clock {
    Instant now = Instant.EPOCH;

    @Override
    public Instant instant() {
      return now;
    }

    @Override
    public ZoneId getZone() {
      return ZoneOffset.UTC;
    }

    @Override
    public Clock withZone(ZoneId zone) {
      return this;
    }
  }

  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    Script[] scripts = json.readValue(new File(arguments[0]), Script[].class);
    json.writeValue(new File(arguments[1]), Arrays.stream(scripts).map(BreakerJudge::play).toList());
  }

  private static List<String> play(Script script) {
    SetClock clock = new SetClock();
    CircuitBreaker breaker = CircuitBreaker.of("judged", CircuitBreakerConfig.custom()
        .clock(clock)
        .failureRateThreshold(script.threshold())
        .slidingWindowSize(script.window())
        .minimumNumberOfCalls(script.least())
        .permittedNumberOfCallsInHalfOpenState(script.trials())
        .waitDurationInOpenState(Duration.ofHours(1))
        .recordExceptions(IOException.class)
        .ignoreExceptions(IllegalArgumentException.class)
        .build());
    List<String> results = new ArrayList<>();
    for (String call : script.calls()) {
      if (call.equals("wait")) {
        clock.now = clock.now.plus(Duration.ofMinutes(40));
        continue;
      }
      boolean passes = breaker.tryAcquirePermission();
      if (passes && call.equals("good")) breaker.onSuccess(1, TimeUnit.MILLISECONDS);
      else if (passes) breaker.onError(1, TimeUnit.MILLISECONDS, failureOf(call));
      results.add((passes ? "ran " : "kept away ") + breaker.getState());
    }
    return results;
  }

  private static Exception failureOf(String call) {
    return switch (call) {
      case "IOException" -> new IOException();
      case "IllegalArgumentException" -> new IllegalArgumentException();
      default -> new IllegalStateException();
    };
  }
}
