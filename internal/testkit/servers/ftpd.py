"""Serves a folder through pyftpdlib. The one argument holds ftp.go's settings, as JSON."""

import json
import logging
import os
import sys

from OpenSSL import SSL
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.filesystems import AbstractedFS
from pyftpdlib.handlers import FTPHandler, TLS_DTPHandler, TLS_FTPHandler
from pyftpdlib.servers import FTPServer

settings = json.loads(sys.argv[1])
plain = settings["Plain"]
Base = FTPHandler if plain else TLS_FTPHandler


class Files(AbstractedFS):
    def rename(self, old, new):
        if settings["NoReplace"] and os.path.lexists(new):
            raise FileExistsError(17, "File exists")
        super().rename(old, new)

    def open(self, name, mode):
        if "forbidden" in os.path.basename(name):
            raise OSError(5, "Failed to open file")  # as vague as vsftpd
        return super().open(name, mode)

    def chdir(self, name):
        if "forbidden" in os.path.basename(name):
            raise OSError(5, "Failed to change directory")
        super().chdir(name)

    def format_list(self, folder, names, ignore_err=True):
        for line in super().format_list(folder, names, ignore_err):
            yield b"something else\r\n" if b"garbled" in line else line


class Transfer(TLS_DTPHandler):
    def handle_ssl_established(self):
        if not SSL._lib.SSL_session_reused(self.socket._ssl):
            self._resp = ("522 The session must be reused.", logging.debug)
            self.close()


class Handler(Base):
    abstracted_fs = Files
    auth_failed_timeout = 0.01
    proto_cmds = {name: command for name, command in Base.proto_cmds.items() if name not in (settings["Lacks"] or [])}

    def handle(self):
        if settings["Implicit"]:
            self.secure_connection(self.ssl_context)
        else:
            super().handle()

    def handle_ssl_established(self):
        if settings["Implicit"]:
            super().handle()

    def pre_process_command(self, line, command, argument):
        if settings["Latency"]:
            self.call_later(settings["Latency"] / 1e9, super().pre_process_command, line, command, argument)
        else:
            super().pre_process_command(line, command, argument)

    def ftp_RETR(self, name):
        sent = super().ftp_RETR(name)
        if sent and settings["DeletesOnRead"]:
            os.remove(name)
        return sent


Handler.authorizer = DummyAuthorizer()
Handler.authorizer.add_user(settings["User"], settings["Password"], settings["Root"], perm="elradmwMT" + "f" * (not settings["NoRename"]))
if not plain:
    Handler.certfile = settings["Certificate"]
    Handler.tls_control_required = Handler.tls_data_required = True
    if settings["DemandsReuse"]:
        Handler.dtp_handler = Transfer

logging.basicConfig(level=logging.WARNING)
server = FTPServer(("127.0.0.1", int(settings["Port"])), Handler, backlog=512)
server.max_cons, server.max_cons_per_ip = 0, settings["MaxLogins"]
server.serve_forever()
