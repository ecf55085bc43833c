"""The grammar of MiniGrid's and BabyAI's missions. It yields clauses, and knows no object."""

from functools import cache
from typing import NamedTuple, TypeAlias

from lark import Lark, LarkError, Token, Transformer, v_args

from ...contracts.cells import Side

_GRAMMAR = r"""
    sentence: group (_then group)*                  -> in_order
            | group "after" "you" group             -> reversed
            | "open" thing "then" thing             -> both_open
            | hint "and" "then"? arrive             -> hinted
            | "traverse" thing "to" arrive          -> hinted_by_place
    _then: "," "then"
    hint: "use" thing "to" "open" thing             -> use
        | "find" thing                              -> find
        | "avoid" thing                             -> avoid
        | "get" thing "from" thing "," "unlock" thing -> unlock

    group: clause ("and" clause)?
    ?clause: arrive
           | ("pick" "up" | "get" | "fetch") thing  -> pick_up
           | ("go" | "you" "must") ("get" | "fetch") thing -> pick_up
           | ("open" | "unlock") thing              -> open
           | "put" thing "next" "to" thing          -> put_next_to
           | "put" thing "near" thing               -> put_near
    arrive: "go" "to" thing                         -> go_to
          | ("get" "to" | "reach") thing            -> get_to

    thing: ("the" | "a" | "an")? name [side]
    name: WORD+
    side: "on" "your" "left"                        -> left
        | "on" "your" "right"                       -> right
        | "in" "front" "of" "you"                   -> front
        | "behind" "you"                            -> behind

    WORD: /[^ ,]+/
    %ignore " "
"""


class Thing(NamedTuple):
    name: str
    """The words for its colour and kind."""
    side: Side | None


class Clause(NamedTuple):
    verb: str
    things: tuple[Thing, ...]


Group: TypeAlias = tuple[Clause, ...]
"""Clauses that may be done in any order."""


class Sentence(NamedTuple):
    groups: tuple[Group, ...]
    """In the order in which they are to be done."""
    hint: Clause | None = None
    """Advice on the way, which asks for nothing."""


def parse(words: str) -> Sentence | None:
    """`None` unless all of these lower-case words make one sentence."""
    try:
        sentence: Sentence = _parser().parse(words)  # type: ignore[assignment]
    except LarkError:
        return None
    return sentence


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="sentence", parser="lalr", lexer="basic", transformer=_Builder())


@v_args(inline=True)
class _Builder(Transformer[Token, Sentence]):
    def in_order(self, *groups: Group) -> Sentence:
        return Sentence(groups)

    def reversed(self, later: Group, earlier: Group) -> Sentence:
        return Sentence((earlier, later))

    def both_open(self, *things: Thing) -> Sentence:
        return Sentence(((Clause("open_both", things),),))

    def hinted(self, hint: Clause, clause: Clause) -> Sentence:
        return Sentence(((clause,),), hint)

    def hinted_by_place(self, place: Thing, clause: Clause) -> Sentence:
        return self.hinted(Clause("traverse", (place,)), clause)

    def group(self, *clauses: Clause) -> Group:
        return clauses

    def thing(self, name: str, side: Clause | None) -> Thing:
        return Thing(name, side and side.verb)  # type: ignore[arg-type]

    def name(self, *words: Token) -> str:
        return " ".join(words)

    def __getattr__(self, verb: str) -> object:
        """Any other rule of the grammar is a clause, named by its verb."""
        if not verb.islower() or verb.startswith("_"):
            raise AttributeError(verb)
        return lambda things: Clause(verb, tuple(things))
