"""PORT SECRET: uses SQS's query protocol through boto3 and boto 2, and prints what it sees as JSON."""
import json
import os
import sys

# Everything is stated below, so nothing is looked up.
os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE=os.devnull, BOTO_CONFIG=os.devnull, no_proxy="*")

import boto.regioninfo
import boto.sqs.connection
import boto.sqs.message
import boto3
import botocore.exceptions

port, secret = int(sys.argv[1]), sys.argv[2]
seen = {}


def client(key=secret):
    return boto3.client("sqs", endpoint_url=f"http://127.0.0.1:{port}", region_name="eu-west-1", aws_access_key_id="SHOP", aws_secret_access_key=key)


def refusal(action, **fields):
    try:
        action(**fields)
    except botocore.exceptions.ClientError as error:
        return error.response["Error"]["Code"]


sqs = client()
seen["protocol"] = sqs.meta.service_model.protocol
url = sqs.create_queue(QueueName="boto3", Attributes={"VisibilityTimeout": "60"}, tags={"shop": "a & b", "old": "x"})["QueueUrl"]
sqs.untag_queue(QueueUrl=url, TagKeys=["old"])
sqs.tag_queue(QueueUrl=url, Tags={"team": "<b>"})
seen["tags"] = sqs.list_queue_tags(QueueUrl=url)["Tags"]
sqs.set_queue_attributes(QueueUrl=url, Attributes={"MaximumMessageSize": "2048"})
seen["attributes"] = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["VisibilityTimeout", "MaximumMessageSize"])["Attributes"]
seen["listed"] = sqs.list_queues(QueueNamePrefix="boto")["QueueUrls"] == [url] == [sqs.get_queue_url(QueueName="boto3")["QueueUrl"]]

attributes = {"a.b": {"DataType": "Number", "StringValue": "7"}, "raw": {"DataType": "Binary", "BinaryValue": b"\xfb\xff"}}
entries = [{"Id": f"m{index}", "MessageBody": f" <größe> & + %41\r\n{index} ", "MessageAttributes": attributes} for index in range(9)]
sent = sqs.send_message_batch(QueueUrl=url, Entries=entries + [{"Id": "large", "MessageBody": "x" * 3000}])
seen["batch"] = [len(sent["Successful"]), [[one["Id"], one["Code"], one["SenderFault"]] for one in sent["Failed"]]]
messages = []
while len(messages) < 9:
    messages += sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=5, AttributeNames=["All"], MessageAttributeNames=["All"])["Messages"]
seen["bodies"] = [one["Body"] for one in messages] == [one["MessageBody"] for one in entries]
seen["messageAttributes"] = messages[0]["MessageAttributes"] == attributes
handles = [{"Id": f"h{index}", "ReceiptHandle": one["ReceiptHandle"]} for index, one in enumerate(messages)]
seen["deleted"] = len(sqs.delete_message_batch(QueueUrl=url, Entries=handles[1:])["Successful"])
sqs.change_message_visibility_batch(QueueUrl=url, Entries=[{**handles[0], "VisibilityTimeout": 0}])
again = sqs.receive_message(QueueUrl=url, WaitTimeSeconds=10, AttributeNames=["ApproximateReceiveCount"])["Messages"][0]
seen["again"] = again["Attributes"]
sqs.delete_message(QueueUrl=url, ReceiptHandle=again["ReceiptHandle"])
seen["empty"] = "Messages" not in sqs.receive_message(QueueUrl=url)
sqs.delete_queue(QueueUrl=url)
seen["refusals"] = [refusal(sqs.get_queue_url, QueueName="boto3"), refusal(client("wrong").list_queues)]

# boto 2 puts the queue in the path, uses GET, and leaves the numbers out of lone parameters.
region = boto.regioninfo.RegionInfo(name="eu-west-1", endpoint="127.0.0.1")
old = boto.sqs.connection.SQSConnection("SHOP", secret, is_secure=False, port=port, region=region)
old.auth_service_name = "sqs"
queue = old.create_queue("boto2", visibility_timeout=45)
queue.set_message_class(boto.sqs.message.RawMessage)
queue.set_attribute("DelaySeconds", 0)
queue.write(queue.new_message("größe & co"))
message = queue.get_messages(wait_time_seconds=5)[0]
seen["boto2"] = [message.get_body(), queue.get_timeout(), queue.delete_message(message), queue.count()]
queue.write(queue.new_message("for a route"))
print(json.dumps(seen))
