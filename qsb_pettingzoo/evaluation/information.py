"""Communication metrics, after the definitions of Lowe et al. 2019 (arXiv:1903.05168)."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.evaluation import qubit_metrics, sampled
from qsb_pettingzoo.evaluation.entropy import entropy_of, information_of
from qsb_pettingzoo.evaluation.exact import Enumeration, enumerate_game
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.language import Language
from qsb_pettingzoo.evaluation.reports import Communication
from qsb_pettingzoo.game.bits import from_bits, to_bits
from qsb_pettingzoo.game.model import Chances
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.support.refusals import BadValueError

MAX_SAMPLED_BITS = 8  # with more, a sample cannot fill the table of messages, and would mislead
_MOST_FIELDS = 200_000
_FEWEST_FIELDS = 5000  # with fewer, noise alone could break information causality
_SITUATIONS = 128  # at least so many are put to a player again and again
_ASKS = 2048  # of Alice, in each
_REPLAYS = 2**18  # of Bob, in all
_LANGUAGE_CELLS = 2**23


def measure(examiner: Examiner, games: int | None) -> Communication:
    """Work out the metrics, exactly where that is possible; see `communication`."""
    config = examiner.config
    if config.layout.cells <= sampled.MAX_CELLS_FOR_EVERY_GUN:
        deterministic = examiner.is_deterministic()
        listable = games is None and not (config.qubits and qubit_metrics.too_long(config))
        if deterministic and listable and (enumeration := enumerate_game(examiner)):
            talk = _exact(enumeration, config.layout.shape)
            if config.qubits:
                noise, listening = qubit_metrics.exact(examiner, enumeration)
                talk = replace(talk, signalling=max(0.0, talk.entropy - noise), listening=listening)
            return _with_language(talk, examiner, enumeration)
        if config.comms_size <= MAX_SAMPLED_BITS:
            count = games or min(_MOST_FIELDS, sampled.default_games(config, True, deterministic))
            if count < _FEWEST_FIELDS:
                raise BadValueError(
                    f"communication needs games={_FEWEST_FIELDS} or more, got "
                    f"{games or 'a game so large that the default is too few'}"
                )
            return _with_language(_sampled(examiner, count, deterministic), examiner, None)
    raise BadValueError(
        f"communication needs a game that can be enumerated, or else at most "
        f"{sampled.MAX_CELLS_FOR_EVERY_GUN} cells and comms_size {MAX_SAMPLED_BITS}; "
        f"got {config.layout.cells} and {config.comms_size}"
    )


def _with_language(
    talk: Communication, examiner: Examiner, game: Enumeration | None
) -> Communication:
    config = examiner.config
    if config.shared:  # then a message is no name for a field
        return talk
    if game:
        fields, chances = game.fields
    else:
        count = min(2**16, _LANGUAGE_CELLS // config.layout.cells)
        fields = np.concatenate([games.fields[rows] for games, rows in examiner.deals(count)])
        chances = np.full(count, 1 / count)
    language = Language(fields, examiner.alice_moves(fields, fields[:, :0])[0], chances)
    return replace(
        talk,
        topographic_similarity=language.topographic_similarity(examiner.rng),
        positional_disentanglement=language.positional_disentanglement(),
    )


def _exact(game: Enumeration, shape: tuple[int, int]) -> Communication:
    fires = np.einsum("m,gmo->go", game.received[0].sum(axis=0), game.shots).clip(0, 1)
    entropy = float(entropy_of(game.sent))
    return Communication(
        entropy=entropy,
        cell_information=information_of(game.received).reshape(shape),
        signalling=entropy,  # a deterministic message is a function of the observation
        listening=float(entropy_of(np.stack([fires, 1 - fires], axis=-1)).mean()),
        scrambled_win_rate=_unrelated_win_rate(game.received.sum(axis=2)[:, 1], fires.mean(axis=1)),
        information_sum=float(information_of(game.results).sum()),
        exact=True,
    )


def _sampled(examiner: Examiner, count: int, deterministic: bool) -> Communication:
    layout = examiner.config.layout
    cells, messages = layout.cells, 2**layout.comms_size
    tally = sampled.Tally(cells)
    sent, received = np.zeros(messages, np.int64), np.zeros((cells, 2, messages), np.int64)
    for games, rows, shots in sampled.every_gun(examiner, count, deterministic):
        fields = games.fields[rows]
        tally.add_fields(fields, shots[rows])
        sent += np.bincount(from_bits(games.message(ALICE)[rows]), minlength=messages)
        entries = (2 * np.arange(cells) + fields) * messages
        entries += from_bits(games.message(BOB)[rows])[:, None]
        received += np.bincount(entries.ravel(), minlength=received.size).reshape(received.shape)
    entropy = min(float(entropy_of(sent)), layout.comms_size)
    if examiner.config.qubits:
        heard = received[0].sum(axis=0) / tally.fields
        noise, listening, fires = qubit_metrics.sampled(examiner, heard, deterministic)
        scrambled = _unrelated_win_rate(received.sum(axis=2)[:, 1] / tally.fields, fires)
    else:
        noise = 0.0 if deterministic else _alices_noise(examiner)
        listening, scrambled = _swapped_messages(examiner, received, deterministic)
    return Communication(
        entropy=entropy,
        cell_information=information_of(received).clip(0, 1).reshape(layout.shape),
        signalling=max(0.0, entropy - noise),
        listening=listening,
        scrambled_win_rate=scrambled,
        information_sum=max(0.0, float(information_of(tally.counts).sum())),
        exact=False,
    )


def _alices_noise(examiner: Examiner) -> float:
    """The entropy of the message given Alice's observation, from asking her many times."""
    counts = []
    for games, rows in examiner.deals(_SITUATIONS):
        while (turn := games.turn).kind != "send":
            games.play_checked(examiner.ask(games.observe(ALICE), turn))
        for observation in games.observe(ALICE)[rows]:
            bits = examiner.ask(np.tile(observation, (_ASKS, 1)), turn)
            counts.append(np.bincount(from_bits(bits), minlength=2**turn.width))
    return float(entropy_of(np.array(counts)).mean())


def _swapped_messages(
    examiner: Examiner, received: NDArray[np.int64], deterministic: bool
) -> tuple[float, float]:
    """Listening and the scrambled win rate, from giving Bob the messages of other games."""
    config, rng = examiner.config, examiner.rng
    cells, heard = config.layout.cells, received[0].sum(axis=0).cumsum()
    guns = np.tile(np.arange(cells), -(-_SITUATIONS // cells))
    replays = _REPLAYS // len(guns)
    repeats = 1 if deterministic else math.isqrt(replays)  # these show Bob's own randomness
    different = replays // repeats
    fired = np.empty((len(guns), different), np.int64)
    for row, gun in enumerate(guns):
        # Evenly spaced quantiles follow the messages' chances better than draws would.
        quantiles = (np.arange(different) + rng.random()) * heard[-1] / different
        messages = np.searchsorted(heard, quantiles, side="right").repeat(repeats)
        outcomes = rng.integers(2, size=(1, config.schedule.boxes), dtype=np.uint8)
        shots, _ = examiner.bob_moves(
            np.full(len(messages), gun),
            to_bits(messages, config.comms_size),
            outcomes.repeat(len(messages), axis=0),
        )
        fired[row] = shots.reshape(different, repeats).sum(axis=1)
    counts = np.stack([fired, repeats - fired], axis=-1)
    listening = information_of(counts.astype(float) if deterministic else counts).mean()
    enemies = received.sum(axis=2)[guns, 1] / heard[-1]
    return float(listening.clip(0, 1)), _unrelated_win_rate(enemies, fired.mean(axis=1) / repeats)


def _unrelated_win_rate(enemy: Chances, fires: Chances) -> float:
    """The win rate of shots that are independent of the field; boxes alone cannot change that."""
    return float((enemy * fires + (1 - enemy) * (1 - fires)).mean())
