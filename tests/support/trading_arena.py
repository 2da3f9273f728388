"""Prophet Arena's trading track on loopback, enforcing the ruleset in exact decimals.

Its clock is its own: it moves only through `sleep` and `now`. `breaches` lists every intent that
broke a rule. A market is made up afresh every `LIFE` ticks, leaves the candidates two ticks before
that, and then settles.
"""

import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zlib import crc32

from ai_prophet_core import ruleset
from aiohttp import web

from tests.support.loopback import Loopback

KEY = "made-up-key"
START = datetime(2027, 1, 4, tzinfo=UTC)
TICK = timedelta(seconds=ruleset.TICK_INTERVAL_SECONDS)
LIFE = 25


class FakeTradingArena(Loopback):
    def __init__(self, markets=40, **options):
        super().__init__(**options)
        self.count, self.now = markets, START
        self.experiment, self.done, self.tick, self.leased_until = None, 0, None, None
        self.cash, self.positions = Decimal(int(ruleset.INITIAL_CASH)), {}
        self.plans, self.fills, self.breaches, self.last = {}, {}, [], START - TICK

    async def sleep(self, seconds):
        self.now += timedelta(seconds=seconds)

    def answer(self, request):
        if request.headers.get("X-API-Key") != KEY:
            return web.json_response({"detail": "bad key"}, status=401)
        body = json.loads(request.body or "{}")
        match request.path.strip("/").split("/"):
            case ["experiments"]:
                return self._create(body)
            case ["experiments", _, "participants:upsert"]:
                return {"participant_idx": 0, "created": False}
            case ["experiments", _, "ticks:claim"]:
                return self._claim(body)
            case ["candidates"]:
                return self._candidates()
            case ["experiments", _, "participants", _, "portfolio"]:
                return self._portfolio() if self.fills else None
            case ["experiments", _, "participants", _, "ticks", tick, "plan"]:
                known = tick in self.plans
                plan = self.plans.setdefault(tick, body["plan_json"])
                return {"plan_json": plan, "already_persisted": known}
            case ["trade_intents"]:
                return self._submit(body)
            case ["experiments", _, "participants", _, "ticks", _]:
                return {"status": body["status"]}
            case ["experiments", _, "ticks", tick]:
                return self._complete(tick.removesuffix(":complete"))

    def _create(self, body):
        created, self.experiment = self.experiment is None, self.experiment or body
        if body["config_hash"] != self.experiment["config_hash"]:
            return web.json_response({"detail": "config_hash differs"}, status=409)
        return {"experiment_id": "e1", "status": "RUNNING", "created": created}

    def _claim(self, body):
        if self.done >= self.experiment["n_ticks"]:
            return {"no_tick_available": True, "reason": "experiment_completed"}
        due = self.leased_until if self.tick else self.last + TICK
        if self.now < due:
            wait = int((due - self.now).total_seconds())
            return {"no_tick_available": True, "reason": "wait", "retry_after_sec": wait}
        if self.tick is None:
            self.tick = START + (self.now - START) // TICK * TICK
            self._settle()
        self.leased_until = self.now + timedelta(seconds=body["lease_sec"])
        return {"tick_id": self.tick.isoformat(), "snapshot_id": f"s{self.tick:%d%H%M}"}

    def _complete(self, tick):
        if self.tick and tick == self.tick.isoformat():
            self.done, self.last, self.tick = self.done + 1, self.tick, None
        return {"status": "COMPLETED"}

    def _quotes(self, *, listed=True):
        number, quotes = (self.tick - START) // TICK, {}
        for i in range(self.count):
            age, generation = (number + i) % LIFE, (number + i) // LIFE
            if age < LIFE - 2 or not listed:
                name = f"kalshi:KXMADEUP-{i // 2}G{generation}-M{i}"
                cents = 11 + crc32(name.encode()) % 66 + crc32(f"{age}{name}".encode()) % 9
                quotes[name] = (Decimal(cents) / 100, Decimal(cents + 1) / 100)
        return quotes

    def _settle(self):
        for name in set(self.positions) - set(self._quotes(listed=False)):
            side, shares, _ = self.positions.pop(name)
            self.cash += shares * (random.Random(f"{name} result").choice(["YES", "NO"]) == side)

    def _head(self):
        return {"tick_ts": self.tick, "data_asof_ts": self.tick, "candidate_set_id": "pinned"}

    def _candidates(self):
        markets = [
            {
                "market_id": name,
                "question": "Will the made-up thing happen?",
                "resolution_time": self.tick + timedelta(days=2),
                "quote": {"best_bid": bid, "best_ask": ask, "volume_24h": 900, "ts": self.tick},
            }
            for name, (bid, ask) in self._quotes().items()
        ]
        return {**self._head(), "market_count": len(markets), "markets": markets}

    def _portfolio(self):
        positions = [
            {"market_id": name, "side": side, "shares": shares, "avg_entry_price": cost / shares}
            for name, (side, shares, cost) in self.positions.items()
        ]
        account = {"cash": self.cash, "equity": self.cash, "total_fills": len(self.fills)}
        return {"experiment_id": "e1", "participant_idx": 0, "positions": positions, **account}

    def _submit(self, body):
        age = (self.now - datetime.fromisoformat(body["tick_id"])).total_seconds()
        if (late := age - ruleset.TICK_SUBMISSION_DEADLINE_SECS) > 0 or self.tick is None:
            return web.json_response({"detail": {"late_by_sec": late}}, status=409)
        assert len(body["intents"]) <= ruleset.MAX_INTENTS_PER_TICK_REQUEST
        assert body["candidate_set_id"] == "pinned"
        fills, rejections, quotes = [], [], self._quotes()
        for intent in body["intents"]:
            key = intent["idempotency_key"]
            if key not in self.fills and (reason := self._fill(intent, quotes)):
                self.breaches.append(reason)
                rejections.append({"intent_id": key, "reason": reason})
            else:
                fills.append(self.fills[key])
        counts = {"accepted": len(fills), "rejected": len(rejections)}
        return {**self._head(), **counts, "fills": fills, "rejections": rejections}

    def _fill(self, intent, quotes):
        name, side, shares = intent["market_id"], intent["side"], Decimal(intent["shares"])
        if name not in quotes:
            return "not a candidate"
        bid, ask = quotes[name] if side == "YES" else [1 - price for price in quotes[name][::-1]]
        held_side, held, cost = self.positions.get(name, (side, 0, 0))
        is_buy = intent["action"] == "BUY"
        price, change = (ask, shares) if is_buy else (bid, -shares)
        recent = [f for f in self.fills.values() if f["filled_at"] > self.now - timedelta(days=1)]
        this_tick = [fill for fill in recent if fill["filled_at"] >= self.tick]
        gross = sum(cost for _, _, cost in self.positions.values())
        rules = {
            "both sides": held_side != side,
            "oversold": held + change < 0 or shares <= 0,
            "fills a tick": len(this_tick) >= ruleset.MAX_TRADES_PER_TICK,
            "fills a day": len(recent) >= ruleset.MAX_TRADES_PER_DAY,
            "twice in a tick": any(fill["market_id"] == name for fill in this_tick),
            "positions": not held and len(self.positions) >= ruleset.MAX_OPEN_POSITIONS,
            "cash": change * price > self.cash,
            "a market": is_buy
            and max(cost, held * price) + shares * price > ruleset.MAX_NOTIONAL_PER_MARKET,
            "gross": is_buy and gross + shares * price > ruleset.MAX_GROSS_EXPOSURE,
        }
        if broken := [rule for rule, is_broken in rules.items() if is_broken]:
            return ", ".join(broken)
        self.cash -= change * price
        cost = cost + shares * price if is_buy else cost * (held - shares) / held
        self.positions[name] = (side, held + change, cost)
        if not held + change:
            del self.positions[name]
        key = intent["idempotency_key"]
        paid = {"price": price, "notional": shares * price, "filled_at": self.now}
        self.fills[key] = {**intent, "fill_id": key, "intent_id": key, **paid}
        return None
