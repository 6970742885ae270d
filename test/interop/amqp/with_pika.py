"""Transactions, confirms and table values with pika. Arguments: the port."""
import datetime, decimal, sys
import pika

connection = pika.BlockingConnection(pika.URLParameters(f"amqp://guest:guest@127.0.0.1:{sys.argv[1]}/%2F"))
channel = connection.channel()
for name in ["pika.in", "pika.out"]:
    channel.queue_declare(name, durable=True)
waiting = lambda name: channel.queue_declare(name, passive=True).method.message_count

channel.confirm_delivery()
headers = {"price": decimal.Decimal("1.25"), "at": datetime.datetime(2020, 1, 2), "big": 2**40, "raw": b"\xff", "nested": {"list": [1, "größe"]}}
channel.basic_publish("", "pika.in", "order", pika.BasicProperties(delivery_mode=2, headers=headers))
try:
    channel.basic_publish("", "pika.nowhere", "stray", mandatory=True)
except pika.exceptions.UnroutableError:
    print("unroutable")

work = connection.channel()
work.tx_select()
method, properties, body = next(work.consume("pika.in"))
print("headers", properties.headers == headers)
for finish in [work.tx_rollback, work.tx_commit]:
    work.basic_publish("", "pika.out", body)
    work.basic_ack(method.delivery_tag)
    finish()
    print(finish.__name__, waiting("pika.in"), waiting("pika.out"))
work.basic_publish("", "pika.out", "never committed")
work.close()
print("closed", waiting("pika.in"), waiting("pika.out"))

try:
    channel.tx_select()
except pika.exceptions.ChannelClosedByBroker as error:
    print("transactions with confirms", error.reply_code)
connection.close()
