"""A stand-in for the National Weather Service. None of this is recorded."""

from datetime import timedelta

from tests.support.loopback import Loopback

GRID = "/gridpoints/OKX/34,38"
# Coolest at 05:00 and warmest at 15:00.
DAY = (
    66,
    65,
    64,
    63,
    62,
    61,
    62,
    64,
    66,
    69,
    72,
    74,
    76,
    78,
    79,
    80,
    79,
    77,
    75,
    73,
    71,
    69,
    68,
    67,
)


def reading(at, fahrenheit, *, check="V", raw="METAR", **more):
    celsius = None if fahrenheit is None else (fahrenheit - 32) / 1.8
    temperature = {"value": celsius, "unitCode": "wmoUnit:degC", "qualityControl": check}
    return {"timestamp": at.isoformat(), "temperature": temperature, "rawMessage": raw, **more}


class FakeNws(Loopback):
    """A week from `now` in which every day on its clock is `DAY`, but for the hours `changed`."""

    def __init__(self, now, *, readings=(), rain=0, changed=(), updated=None, link=None, **faults):
        super().__init__(**faults)
        self.now, self.updated = now, updated or now
        self.readings, self.rain, self.changed = readings, rain, dict(changed)
        self.link = link or "https://api.weather.gov"

    def answer(self, request):
        hour = self.now.replace(minute=0, second=0, microsecond=0)
        if request.path.startswith("/points/"):
            forecast = f"{self.link}{GRID}/forecast"
            return {"properties": {"forecast": forecast, "forecastHourly": f"{forecast}/hourly"}}
        if request.path == f"{GRID}/forecast/hourly":
            starts = (hour + timedelta(hours=n) for n in range(156))
            return self._forecast(1, {at: self.changed.get(at, DAY[at.hour]) for at in starts})
        if request.path == f"{GRID}/forecast":
            first = hour - timedelta(hours=(hour.hour - 6) % 12)
            starts = (first + timedelta(hours=12 * n) for n in range(14))
            return self._forecast(12, {at: max(DAY) if at.hour == 6 else min(DAY) for at in starts})
        if request.path.endswith("/observations") and self.readings is not None:
            return {"features": [{"properties": one} for one in reversed(self.readings)]}
        return None

    def _forecast(self, hours, temperatures):
        periods = [
            {
                "startTime": start.isoformat(),
                "endTime": (start + timedelta(hours=hours)).isoformat(),
                "isDaytime": 6 <= start.hour < 18,
                "temperature": degrees,
                "temperatureUnit": "F",
                "probabilityOfPrecipitation": {"value": self.rain},
            }
            for start, degrees in temperatures.items()
        ]
        return {"properties": {"updateTime": self.updated.isoformat(), "periods": periods}}
