"""The Bot API's methods, under their own names. Each takes the request's parameters."""

import json
import re
import time

from tests.simulators.telegram.chats import BotMessage
from tests.simulators.telegram.rules import Refusal, bad, check_buttons, check_commands, check_text

DOWNLOAD_BYTES = 20 * 1024 * 1024
UPLOAD_BYTES = 50 * 1024 * 1024


def nested(parameters, name, default):
    """A form carries nested values as JSON."""
    value = parameters.get(name, default)
    return json.loads(value) if isinstance(value, str) else value


class Methods:
    def __init__(self, telegram):
        self._tg = telegram

    def getMe(self, _):
        return self._tg.me | {"can_join_groups": True, "can_read_all_group_messages": not self._tg.privacy}

    def getUpdates(self, p):
        updates = self._tg.updates
        updates.allowed = nested(p, "allowed_updates", updates.allowed)
        return updates.get(int(p.get("offset", 0)), int(p.get("limit", 100)), float(p.get("timeout", 0)))

    def setWebhook(self, p):
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", p.get("secret_token", "")):
            raise bad("secret token contains unallowed characters")
        updates = self._tg.updates
        updates.allowed = nested(p, "allowed_updates", updates.allowed)
        updates.set_webhook(p.get("url", ""), p.get("secret_token", ""))
        if nested(p, "drop_pending_updates", False):
            updates.unconfirmed.clear()
        return True

    def deleteWebhook(self, p):
        return self.setWebhook(p | {"url": ""})

    def setMyCommands(self, p):
        check_commands(commands := nested(p, "commands", []))
        self._tg.commands = {command["command"]: command["description"] for command in commands}
        return True

    def getChatMember(self, p):
        room, user = self._room(p), int(p["user_id"])
        member = {"status": "member", "user": {"id": user, "is_bot": False, "first_name": "Someone"}}
        administers = room.bot_is_admin if user == self._tg.me["id"] else user in room.moderators
        return member | {"status": "creator", "is_anonymous": False} if administers else member

    def getFile(self, p):
        if p["file_id"] not in self._tg.files:
            raise bad("invalid file_id")
        if len(self._tg.files[p["file_id"]][0]) > DOWNLOAD_BYTES:
            raise bad("file is too big")
        return {"file_id": p["file_id"], "file_unique_id": p["file_id"], "file_path": f"documents/{p['file_id']}"}

    def answerCallbackQuery(self, p):
        if len(p.get("text", "")) > 200:
            raise bad("MESSAGE_TOO_LONG")
        if (chat := self._tg.presses.pop(p["callback_query_id"], None)) is None:
            raise bad("query is too old and response timeout expired or query ID is invalid")
        if p.get("text"):
            chat.alerts.append(p["text"])
        return True

    def sendChatAction(self, p):
        self._chat(p).typing.append(time.monotonic())
        return True

    def sendMessageDraft(self, p):
        chat, text = self._chat(p), p.get("text", "")
        if chat.room.kind != "private":
            raise bad("TEXTDRAFT_PEER_INVALID")
        if not int(p.get("draft_id", 0)):
            raise bad("RANDOM_ID_INVALID")
        check_text(text, nested(p, "entities", []), may_be_blank=True)
        self._tg.count(chat.id, draft=True)
        chat.draft = {"id": int(p["draft_id"]), "text": text, "can_stop": nested(p, "can_stop", False)}
        chat.drafts.append(text)
        return True

    def sendMessage(self, p):
        text = p.get("text", "")
        return self._send(p, text, check_text(text, nested(p, "entities", [])))

    def sendDocument(self, p):
        _, content = p["document"]
        if not content:
            raise bad("file must be non-empty")
        if len(content) > UPLOAD_BYTES:
            raise Refusal(413, "Request Entity Too Large")
        caption = p.get("caption", "")
        entities = check_text(caption, nested(p, "caption_entities", []), 1024, may_be_blank=True)
        return self._send(p, caption, entities, p["document"])

    def editMessageText(self, p):
        chat, message = self._own(p, "message to edit not found")
        text = p.get("text", "")
        shown = text, check_text(text, nested(p, "entities", [])), check_buttons(nested(p, "reply_markup", {}))
        if shown == (message.text, message.entities, message.buttons):
            raise bad("message is not modified")
        self._tg.count(chat.id)
        message.text, message.entities, message.buttons = shown
        message.edits, message.changed_at = message.edits + 1, time.monotonic()
        message.sender, message.unconfirmed = self._tg.caller
        chat.room.posts[message.id] = post = chat.room.posts[message.id] | {"text": text}
        chat.changed()
        return post

    def editMessageReplyMarkup(self, p):
        chat, message = self._own(p, "message to edit not found")
        if (buttons := check_buttons(nested(p, "reply_markup", {}))) == message.buttons:
            raise bad("message is not modified")
        self._tg.count(chat.id)
        message.buttons = buttons
        return chat.room.posts[message.id]

    def deleteMessage(self, p):
        chat, message = self._own(p, "message to delete not found")
        chat.delete(message.id)
        return True

    def _send(self, p, text, entities, file=None):
        chat, buttons = self._chat(p), check_buttons(nested(p, "reply_markup", {}))
        replying = nested(p, "reply_parameters", {})
        original = int(replying.get("message_id") or p.get("reply_to_message_id") or 0) or None
        if original and original not in chat.room.posts:
            if not replying.get("allow_sending_without_reply"):
                raise bad("message to be replied not found")
            original = None
        self._tg.count(chat.id)
        post, now = chat.envelope(time.time(), original) | {"from": self._tg.me, "text": text}, time.monotonic()
        chat.room.posts[post["message_id"]] = post
        chat.room.bot_spoke_last, chat.draft = True, None
        chat.messages.append(BotMessage(post["message_id"], text, entities, original, now, now, buttons, file))
        chat.messages[-1].sender, chat.messages[-1].unconfirmed = self._tg.caller
        chat.changed()
        return post

    def _room(self, p):
        room = self._tg.rooms.get(int(p["chat_id"]))
        if room is None:
            raise bad("chat not found")
        if room.moved_to:
            raise bad("group chat was upgraded to a supergroup chat", migrate_to_chat_id=room.moved_to)
        if room.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        return room

    def _chat(self, p):
        chat = self._room(p).topics.get(int(p.get("message_thread_id", 0)) or None)
        if chat is None:
            raise bad("message thread not found")
        return chat

    def _own(self, p, missing):
        for chat in self._room(p).topics.values():
            for message in reversed(chat.messages):
                if message.id == int(p["message_id"]):
                    return chat, message
        raise bad(missing)
