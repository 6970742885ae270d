package shop;

import jakarta.ws.rs.*;
import java.util.List;

@Path("/items")
@Produces({"application/xml", "application/json"})
public interface Items {
  @GET
  @Path("/{id: \\d+}")
  Item find(@PathParam("id") long id);

  @GET
  @Path("/newest")
  Item newest();

  @GET
  @Produces("text/plain")
  String search(
      @QueryParam("tag") List<String> tags,
      @QueryParam("limit") @DefaultValue("10") int limit,
      @HeaderParam("X-Shop") String shop,
      @MatrixParam("colour") String colour,
      @CookieParam("basket") String basket);

  @POST
  @Consumes({"application/xml", "application/json"})
  Item add(Item item);

  @PUT
  @Path("/{id}/name")
  @Consumes("application/x-www-form-urlencoded")
  @Produces("text/plain")
  String rename(@PathParam("id") String id, @FormParam("name") String name);

  @DELETE
  @Path("/{id: \\d+}")
  void remove(@PathParam("id") long id);

  class Implementor implements Items {
    private static Item item(long id, String name) {
      Item item = new Item();
      item.id = id;
      item.name = name;
      return item;
    }

    public Item find(long id) {
      if (id != 7) throw new NotFoundException();
      return item(id, "Tea");
    }

    public Item newest() {
      return item(8, "Rice");
    }

    public String search(List<String> tags, int limit, String shop, String colour, String basket) {
      return String.join("+", tags) + " " + limit + " " + shop + " " + colour + " " + basket;
    }

    public Item add(Item item) {
      item.id = 9L;
      return item;
    }

    public String rename(String id, String name) {
      return id + " is " + name;
    }

    public void remove(long id) {}
  }
}
