from concurrent.futures import ThreadPoolExecutor

from kombu import Connection

from graticule.jobs.folder_broker import Transport


def test_concurrent_writers_and_readers_deliver_each_message_once(tmp_path):
    def open_queue():
        options = {"folder": str(tmp_path), "polling_interval": 0.001}
        return Connection(transport=Transport, transport_options=options).SimpleQueue("infer", no_ack=True)

    def write(first):
        queue = open_queue()
        for number in range(first, first + 200):
            queue.put({"number": number})

    def read():
        queue, numbers = open_queue(), []
        try:
            while True:
                numbers.append(queue.get(timeout=2).payload["number"])
        except queue.Empty:
            return numbers

    with ThreadPoolExecutor(6) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        list(pool.map(write, range(0, 800, 200)))
    assert sorted(readers[0].result() + readers[1].result()) == list(range(800))
