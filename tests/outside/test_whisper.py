"""`transcription` against whisper.cpp's server, with a real model and speech in Telegram's Ogg Opus."""

import json
import subprocess

import pytest
import whisper_server
from harness import wait_until
from harness.serving import Serving
from harness.telegram import Telegram
from harness.transcription import TranscriptionServer

pytestmark = pytest.mark.slow

ANA = 111
SPOKEN = "Please remind me to buy milk tomorrow morning, and tell me about the weather in London."
# It then hears eight seconds at a time in place of thirty, which spares most of the work.
QUICKLY = ("--audio-ctx", "400", "--no-fallback", "--best-of", "1")


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return whisper_server.start(tmp_path_factory.mktemp("whisper"), (*whisper_server.AS_IN_THE_MANUAL, *QUICKLY))


@pytest.fixture
def transcription(whisper):
    return {"url": whisper, "model": "whisper", "language": "en"}


def test_a_voice_note_on_telegram_becomes_the_message(transcription, make_server, make_bot, server, tmp_path):
    telegram = make_server(Telegram, flood_limits=False)
    telegram.files["note"] = whisper_server.voice_note(SPOKEN, tmp_path / "note.oga").read_bytes()
    bot = make_bot(transcription=transcription, channels=[telegram.entry(allow=[ANA])])
    Serving(bot)

    telegram.say(ANA, voice={"file_id": "note", "mime_type": "audio/ogg"})
    wait_until(lambda: telegram.texts(ANA), "the reply", timeout=300)

    _, words = bot.history("--user", f"telegram:{ANA}")[0]["content"]
    assert words["transcribed"] and words["text"] in server.last.last_user_text
    assert all(word in words["text"].lower() for word in ("remind me", "tomorrow", "weather", "london")), words


def test_silence_and_a_damaged_recording_are_told_plainly(transcription, make_bot, tmp_path):
    bot, damaged = make_bot(transcription=transcription), tmp_path / "damaged.ogg"
    silence = whisper_server.voice_note("", tmp_path / "silence.oga")
    damaged.write_bytes(b"OggS" + bytes(999))

    first, second = bot.ask("Listen", "--file", silence, "--file", damaged, timeout=300)["unseen"]

    assert "no speech" in first and "damaged; record it again" in second


def test_doctor_finds_that_it_reads_voice_notes(transcription, make_bot):
    assert "whisper reads voice notes" in make_bot(transcription=transcription).run("doctor", timeout=300).stdout


@pytest.mark.parametrize(
    ("flags", "missing"), [((), "--inference-path /v1/audio"), (whisper_server.AS_IN_THE_MANUAL[:2], "--convert")]
)
def test_doctor_names_the_flag_that_the_server_lacks(make_bot, tmp_path, flags, missing):
    bot = make_bot(transcription={"url": whisper_server.start(tmp_path, flags), "model": "whisper"})

    assert missing in bot.run("doctor", code=1).stdout


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("a.opus", ()),
        ("a.wav", ()),
        ("a.flac", ()),
        ("a.m4a", ()),
        ("a.ogg", ("-c:a", "libvorbis")),
        ("varying.mp3", ("-q:a", "5")),
        ("constant.mp3", ("-ar", "44100", "-write_xing", "0")),
    ],
)
def test_the_length_that_is_counted_is_that_which_ffprobe_finds(make_server, make_bot, tmp_path, name, encoding):
    path = whisper_server.record(SPOKEN, tmp_path / name, *encoding)
    probe = [whisper_server.ffmpeg().with_name("ffprobe"), "-v", "error", "-show_format", "-of", "json", path]
    seconds = float(json.loads(subprocess.run(probe, capture_output=True, check=True).stdout)["format"]["duration"])
    bot = make_bot(transcription=make_server(TranscriptionServer).entry())

    assert "unseen" not in bot.ask("Listen", "--file", path)

    (counted,) = (line for line in bot.run("usage", "--json", code=0).lines if line["model"] == "test-ear")
    assert counted["estimate"]["input_tokens"] == pytest.approx(10 * seconds, abs=2)
