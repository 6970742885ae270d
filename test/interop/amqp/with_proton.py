"""AMQP 1.0 with Qpid Proton. Arguments: a scenario, the URL, and the certificate to trust for amqps."""
import sys, uuid
from proton import ConnectionException, Message, SSLDomain, symbol, ulong
from proton.handlers import TransactionHandler
from proton.reactor import AtMostOnce, Container, DurableSubscription, Selector
from proton.utils import BlockingConnection, LinkDetached, SyncRequestResponse

url = sys.argv[2]


def connect(password="pw", container_id=None, **options):
    container = Container()
    container.container_id = container_id or str(uuid.uuid4())
    domain = None
    if url.startswith("amqps"):
        domain = SSLDomain(SSLDomain.MODE_CLIENT)
        domain.set_trusted_ca_db(sys.argv[3])
        domain.set_peer_authentication(SSLDomain.VERIFY_PEER)
    return BlockingConnection(url, timeout=30, container=container, ssl_domain=domain, user="ana", password=password, allowed_mechs="PLAIN", **options)


def take(receiver):
    message = receiver.receive()
    receiver.accept()
    return message


def messages():
    connection = connect(max_frame_size=4096, heartbeat=0.4)
    sender, receiver = connection.create_sender("open.in"), connection.create_receiver("open.in", credit=10)
    for body in ["größe", b"\0\xff", {"a": [1, 2.5, None]}, [symbol("s"), ulong(2**63)], "x" * 300_000, None]:
        sent = Message(body=body, id=uuid.uuid4(), durable=True, properties={"n": 2**62 + 1}, annotations={symbol("x-opt-a"): 1})
        sender.send(sent)
        got = take(receiver)
        print(all(getattr(got, field) == getattr(sent, field) for field in ["body", "id", "durable", "properties", "annotations"]))
    connection.create_sender("open.in", name="quick", options=AtMostOnce()).send(Message(body="quick"))
    print(take(receiver).body)
    connection.close()


def subscriptions():
    subscribe = lambda on: on.create_receiver("topic://open.news", name="mine", options=[DurableSubscription(), Selector("rank > 1")])
    first = connect(container_id="desk")
    subscribe(first)
    first.close()
    second = connect(container_id="desk")
    sender = second.create_sender("topic://open.news")
    for rank in [1, 2]:
        sender.send(Message(body=f"rank {rank}", properties={"rank": rank}, durable=True))
    print(take(subscribe(second)).body)
    second.close()


def request():
    connection = connect()
    print(SyncRequestResponse(connection, "open.ask").call(Message(body="question")).body)
    connection.close()


def refusals():
    try:
        connect(password="wrong")
    except ConnectionException as error:
        print("amqp:unauthorized-access" in str(error))
    connection = connect()
    for attach in [connection.create_sender, connection.create_receiver]:
        try:
            attach("private")
        except LinkDetached as error:
            print(error.condition)
    connection.close()


def transaction():
    connection = connect()
    try:
        connection.container.declare_transaction(connection.conn, handler=TransactionHandler())
        link = connection.conn.link_head(0)
        connection.wait(lambda: link.remote_condition)
        print(link.remote_condition.name, link.remote_condition.description)
    finally:
        connection.close()


globals()[sys.argv[1]]()
