// A day is a number, counted from 1 January of the year 1. No time zone of the reader's comes into it.
const UNDATED = 0,
  EPOCH = 719163,
  DAY = 86400000;
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const DIGIT_VALUES = new Uint8Array(128).map((_, code) =>
  DIGITS.indexOf(String.fromCharCode(code)),
);

const dateOf = (day) => new Date((day - EPOCH) * DAY);
const written = (day) => dateOf(day).toISOString().slice(0, 10);
const firstOfMonth = (year, month) => Date.UTC(year, month, 1) / DAY + EPOCH;

function dayOf(text) {
  const day = /^(1[89]|2[01])\d\d-\d\d-\d\d$/.test(text) ? Date.parse(text) / DAY + EPOCH : NaN;
  return Number.isNaN(day) ? null : day;
}

// A moment that Python wrote, in China's time. The first and the last of a day are just that day.
const timeInWords = (moment) =>
  moment
    ?.replace(/T(00:00:00|23:59:59\.9+)\+.*/, "")
    .slice(0, 16)
    .replace("T", " ");

function datesInWords(from, to) {
  if (from && to) return from === to ? from : say("between", { from, to });
  if (from) return say("since", { day: from });
  return to ? say("until", { day: to }) : "";
}

const rangeInWords = ({ from, to }) => datesInWords(from && written(from), to && written(to));

// Each unit numbers its periods. `steps` are the distances at which its axis may be labelled.
const UNITS = {
  day: {
    periodOf: (day) => day - 1,
    start: (period) => period + 1,
    letters: 10,
    steps: [1, 2, 7, 14, 28],
  },
  week: {
    periodOf: (day) => Math.floor((day - 1) / 7),
    start: (period) => 7 * period + 1,
    letters: 10,
    steps: [],
  },
  month: {
    periodOf: (day) => 12 * dateOf(day).getUTCFullYear() + dateOf(day).getUTCMonth(),
    start: (period) => firstOfMonth(Math.floor(period / 12), period % 12),
    letters: 7,
    steps: [1, 2, 3, 6, 12, 24, 60, 120],
  },
  year: {
    periodOf: (day) => dateOf(day).getUTCFullYear(),
    start: (period) => firstOfMonth(period, 0),
    letters: 4,
    steps: [1, 2, 5, 10, 20, 50],
  },
};

// Reads what as_text in day_counts.py wrote.
function readDays(text) {
  const days = new Int32Array(text.length),
    counts = new Int32Array(text.length);
  let found = 0,
    day = UNDATED,
    number = 0,
    weight = 1;
  for (let at = 0; at < text.length; at++) {
    const digit = DIGIT_VALUES[text.charCodeAt(at)];
    number += (digit % 32) * weight;
    if (digit >= 32) {
      weight *= 32;
      continue;
    }
    if (number % 2) {
      day += (number - 1) / 2;
    } else {
      days[found] = day++;
      counts[found++] = number / 2;
    }
    number = 0;
    weight = 1;
  }
  return { days: days.subarray(0, found), counts: counts.subarray(0, found) };
}
