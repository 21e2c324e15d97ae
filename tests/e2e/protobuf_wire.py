"""Writes OTLP and Loki requests by hand, so that the tests can also write wrong ones."""

import base64
import math
import struct


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def repeated(number, values):
    return b"".join(field(number, value) for value in values)


def fixed(number, value):
    return varint(number << 3 | 1) + struct.pack("<d" if isinstance(value, float) else "<Q", value)


def snappy(data):
    """A block that is one literal."""
    return varint(len(data)) + b"\xfc" + struct.pack("<I", len(data) - 1) + data


class OtlpProtobuf:
    media_type = "application/x-protobuf"
    bad_record = b"\x2a\x7f"

    def value(self, value):
        if isinstance(value, float):
            return fixed(4, value)
        if isinstance(value, list):
            return field(5, repeated(1, map(self.value, value)))
        if isinstance(value, dict):
            return field(6, self.members(1, value))
        numbers = {str: 1, bool: 2, int: 3, bytes: 7}
        return b"" if value is None else field(numbers[type(value)], value)

    def members(self, number, members):
        """An empty key is left out, as protobuf's libraries do."""
        return repeated(number, ((field(1, key) if key else b"") + field(2, self.value(value))
                                 for key, value in members.items()))

    def record(self, body=None, attributes={}, time=0, observed=0, number=0, name="", trace="",
               span="", event=""):
        return (fixed(1, time) + field(2, number) + field(3, name) + field(5, self.value(body)) +
                self.members(6, attributes) + field(9, bytes.fromhex(trace)) +
                field(10, bytes.fromhex(span)) + fixed(11, observed) + field(12, event) +
                field(99, "unknown"))

    def scope(self, records, name="", attributes={}):
        return repeated(2, records) + field(1, field(1, name) + self.members(3, attributes))

    def request(self, *resources):
        """Each resource is its attributes and its scopes."""
        return repeated(1, (repeated(2, scopes) + field(1, self.members(1, attributes))
                            for attributes, scopes in resources))


class OtlpJson:
    """The same requests, as objects. What tells of the records comes after them."""

    media_type = "application/json"
    bad_record = {"attributes": 7}

    def value(self, value):
        if isinstance(value, float):
            return {"doubleValue": value if math.isfinite(value) else "Infinity"}
        if isinstance(value, list):
            return {"arrayValue": {"values": [self.value(item) for item in value]}}
        if isinstance(value, dict):
            return {"kvlistValue": {"values": self.members(value)}}
        if isinstance(value, bytes):
            return {"bytesValue": base64.b64encode(value).decode()}
        if type(value) is int:
            return {"intValue": value if abs(value) < 100 else str(value)}
        return {} if value is None else {"boolValue" if type(value) is bool else "stringValue":
                                         value}

    def members(self, members):
        return [{"value": self.value(value), "key": key} for key, value in members.items()]

    def record(self, body=None, attributes={}, time=0, observed=0, number=0, name="", trace="",
               span="", event=""):
        return {"timeUnixNano": str(time), "severityText": name, "severityNumber": number,
                "body": self.value(body), "attributes": self.members(attributes), "traceId": trace,
                "spanId": span, "observedTimeUnixNano": observed, "eventName": event,
                "unknown": [{"body": 1}]}

    def scope(self, records, name="", attributes={}):
        return {"logRecords": records,
                "scope": {"name": name, "attributes": self.members(attributes)}}

    def request(self, *resources):
        return {"resourceLogs": [
            {"scopeLogs": scopes, "resource": {"attributes": self.members(attributes)}}
            for attributes, scopes in resources]}
