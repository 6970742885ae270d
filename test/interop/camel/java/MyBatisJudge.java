// Runs statements of a mapper file with real MyBatis, and writes down each one's result and its parameter afterwards.
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.FileReader;
import java.util.*;
import org.apache.ibatis.session.*;

public class MyBatisJudge {
  @JsonInclude(JsonInclude.Include.NON_NULL)
  public static class Customer {
    public Integer id;
    public String fullName;
    public String homeCity;
    public List<Purchase> purchases;
    public Purchase latest;
  }

  @JsonInclude(JsonInclude.Include.NON_NULL)
  public static class Purchase {
    public Integer id;
    public String status;
    public List<String> skus;
    public Customer buyer;
  }

  @SuppressWarnings("unchecked")
  public static void main(String[] files) throws Exception {
    var json = new ObjectMapper();
    // MyBatis looks for the classes above with this loader.
    Thread.currentThread().setContextClassLoader(MyBatisJudge.class.getClassLoader());
    var factory = new SqlSessionFactoryBuilder().build(new FileReader("SqlMapConfig.xml"));
    var answers = new ArrayList<Object>();
    for (Map<String, Object> one : (List<Map<String, Object>>) json.readValue(new File(files[0]), List.class)) {
      var answer = new HashMap<String, Object>();
      var statement = (String) one.get("statement");
      var parameter = one.get("parameter");
      try (SqlSession session = factory.openSession()) {
        answer.put("result", switch ((String) one.get("type")) {
          case "SelectOne" -> session.selectOne(statement, parameter);
          case "SelectList" -> session.selectList(statement, parameter);
          default -> session.update(statement, parameter);
        });
        answer.put("parameter", parameter);
        session.commit();
      } catch (RuntimeException error) {
        answer.put("failure", String.valueOf(error.getMessage()));
      }
      answers.add(answer);
    }
    json.writeValue(new File(files[1]), answers);
  }
}
