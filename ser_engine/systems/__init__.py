"""Systems: their two kinds, the built-in ones, and the lookup of a system by name."""

from ser_engine.systems.definitions import FrozenSystem, System, list_steps
from ser_engine.systems.lookup import find_system, is_built_in
from ser_engine.systems.registry import PAPER_SYSTEMS, SYSTEMS

__all__ = ["PAPER_SYSTEMS", "SYSTEMS", "FrozenSystem", "System", "find_system", "is_built_in", "list_steps"]
