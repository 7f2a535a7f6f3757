"""Takes messages from Redis so that each is always somewhere in Redis until it is acknowledged.

kombu pops a message, and then files it as unacknowledged. A worker that dies in between, or that is killed while it is
frozen with a pop outstanding, takes the only copy with it. Here one script does both.
"""

import time
import uuid
from queue import Empty
from typing import Any

from kombu.transport import redis, virtual
from kombu.utils.json import loads

# KEYS: the unacknowledged messages, their times, and the lists in order. ARGV: a tag, the time, the lists' names.
_TAKE = """
for place = 3, #KEYS do
    local message = redis.call('RPOP', KEYS[place])
    if message then
        redis.call('HSET', KEYS[1], ARGV[1], cjson.encode({message, '', ARGV[place]}))
        redis.call('ZADD', KEYS[2], ARGV[2], ARGV[1])
        return {ARGV[place], message}
    end
end
"""
_REFUSED_SECONDS = 0.1

_Channel: Any = redis.Channel
_QoS: Any = redis.QoS
_LocalQoS: Any = virtual.QoS


def install() -> None:
    # Not as a transport of our own: kombu turns TLS on by the transport's name.
    redis.Transport.Channel = Channel


class QoS(_QoS):  # type: ignore[misc]
    def append(self, message: Any, delivery_tag: str) -> None:
        _LocalQoS.append(self, message, delivery_tag)  # The script has filed it in Redis.

    def ack(self, delivery_tag: str) -> None:
        # Not in a transaction, which a Redis that is out of memory would refuse.
        with self.channel.conn_or_acquire() as client:
            pipe = client.pipeline(transaction=False)
            pipe.hdel(self.unacked_key, delivery_tag).zrem(self.unacked_index_key, delivery_tag).execute()
        _LocalQoS.ack(self, delivery_tag)


class Channel(_Channel):  # type: ignore[misc]
    QoS = QoS
    _more_expected = True

    def _brpop_start(self, timeout: float | None = None) -> None:
        if not (lists := self._lists()):
            return
        # Moving a list's last message to where it is waits for one, and takes nothing.
        first = self.global_keyprefix + lists[0]
        wait = "BLMOVE", first, first, "RIGHT", "RIGHT", timeout or self.brpop_timeout or 1
        self._in_poll, self._brpop_sent_at = self.client.connection, time.monotonic()
        self.client.connection.send_command(*(["PING"] if self._more_expected else wait))

    def _brpop_read(self, **_: object) -> bool:
        try:
            self._end_wait()
            tag, lists = str(uuid.uuid4()), self._lists()
            keys = [self.global_keyprefix + key for key in (self.unacked_key, self.unacked_index_key, *lists)]
            with self.conn_or_acquire() as client:
                taken = client.eval(_TAKE, len(keys), *keys, tag, time.time(), *lists)
            self._more_expected = bool(taken)
            if not taken:
                raise Empty
            queue = taken[0].decode().rsplit(self.sep, 1)[0]
            self._queue_cycle.rotate(queue)
            self.connection._deliver(self._envelope(taken[1], queue, tag), queue)
            return True
        finally:
            self._in_poll = None

    def _end_wait(self) -> None:
        try:
            self.client.connection.read_response()
        except self.connection_errors:
            self.client.connection.disconnect()
            raise
        except self.ResponseError:
            # A Redis that is out of memory refuses the wait, but it lets the script make room.
            time.sleep(_REFUSED_SECONDS)

    def _lists(self) -> list[str]:
        queues = self._queue_cycle.consume(len(self.active_queues))
        return [self._q_for_pri(queue, priority) for priority in self.priority_steps for queue in queues]

    def _envelope(self, raw: bytes, queue: str, tag: str) -> Any:
        """What is not a Celery message is put inside one, so that it ends as a reject and not as a crash."""
        delivery = {"delivery_tag": tag, "delivery_info": {"exchange": "", "routing_key": queue}}
        try:
            envelope = loads(raw)
            envelope["properties"].update(delivery)
            self.Message(envelope, channel=self)
        except Exception:
            return {"body": raw.decode(errors="backslashreplace"), "properties": delivery}
        return envelope

    def _do_restore_message(self, message: str, _exchange: str, key: str, pipe: Any, _leftmost: bool = False) -> None:
        """Puts it back as it came, and first in line."""
        pipe.rpush(key, message)
