"""The programs of a stand-in guest. It takes calls over Node's IPC channel, one line of JSON each."""
import json
import os
import socket
import threading

connections = {}
frames = []


def background(work, *args):
    threading.Thread(target=work, args=args, daemon=True).start()


def echo(connection):
    while data := connection.recv(65536):
        connection.sendall(data)


def accept(server):
    while True:
        background(echo, server.accept()[0])


def echo_datagrams(server):
    while True:
        server.sendto(*server.recvfrom(65536))


def capture(tap):
    while True:
        frame, (_, _, kind, *_) = tap.recvfrom(65536)
        if kind != socket.PACKET_OUTGOING:
            frames.append(frame.hex())


def serve(*ports):
    for port in ports:
        background(accept, socket.create_server(('::', port), family=socket.AF_INET6, dualstack_ipv6=True))
        server = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        server.bind(('::', port))
        background(echo_datagrams, server)


def talk(name, seconds, size=5000):
    connection = connections[name]
    connection.settimeout(seconds)
    try:
        connection.sendall(b'x' * size)
        while size > 0:
            size -= len(connection.recv(65536))
        return True
    except TimeoutError:
        return False


def connect(name, protocol, address, port, seconds):
    family = socket.AF_INET6 if ':' in address else socket.AF_INET
    connection = socket.socket(family, socket.SOCK_STREAM if protocol == 'tcp' else socket.SOCK_DGRAM)
    connection.settimeout(seconds)
    try:
        connection.connect((address, port))
    except OSError:
        return False
    connections[name] = connection
    return talk(name, seconds)


def send(*texts):
    for text in texts:
        wire.send(bytes.fromhex(text))


def received():
    return list(frames)


wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(('eth0', 3))
background(capture, wire)
channel = socket.socket(fileno=int(os.environ['NODE_CHANNEL_FD']))
channel.setblocking(True)
for line in channel.makefile():
    name, *args = json.loads(line)
    channel.sendall(json.dumps({'result': globals()[name](*args)}).encode() + b'\n')
