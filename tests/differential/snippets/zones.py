"""Time zones, and the days on which clocks change."""

from tests.differential.tables import SETUP, selected  # noqa: F401

SNIPPETS = selected(r"""
skipped_hour: to_utc_timestamp(make_timestamp(2024, 3, 10, id, 30, 0), 'America/New_York')
repeated_hour: to_utc_timestamp(make_timestamp(2024, 11, 3, id - 1, 30, 0), 'America/New_York')
across_a_change: from_utc_timestamp(make_timestamp(2024, 11, 3, id + 3, 30, 0), 'America/New_York')
local_day: to_date(from_utc_timestamp(ts, 'Asia/Tokyo')), hour(from_utc_timestamp(ts, 'Asia/Kolkata'))
as_text: date_format(from_utc_timestamp(ts, 'Europe/Prague'), 'yyyy-MM-dd HH:mm'), string(from_utc_timestamp(ts, 'CET'))
local_midnight: date_trunc('DAY', from_utc_timestamp(ts, 'Australia/Sydney'))
of_a_date: from_utc_timestamp(d, 'Asia/Tokyo'), to_utc_timestamp(string(ts), 'Asia/Tokyo')
zone_from_a_column: from_utc_timestamp(ts, if(id = 1, 'Asia/Tokyo', 'UTC'))
abbreviations: from_utc_timestamp(ts, 'PST'), from_utc_timestamp(ts, 'EST'), from_utc_timestamp(ts, 'IST')
fixed_offset: from_utc_timestamp(ts, '+05:30'), to_utc_timestamp(ts, '-08:00')
prefixed_offset: from_utc_timestamp(ts, 'GMT+8'), to_utc_timestamp(ts, 'UTC-3'), from_utc_timestamp(d, 'GMT+0530')
offset_of_text: from_utc_timestamp(string(ts), '+01'), to_utc_timestamp(cast(ts AS TIMESTAMP_NTZ), '+01:00')
impossible_offset: from_utc_timestamp(ts, '+19:00')
unknown_zone: from_utc_timestamp(ts, 'Mars/Olympus')
far_future: from_utc_timestamp(make_timestamp(2150, 7, id, 0, 0, 0), 'Europe/Prague')
end_of_time: from_utc_timestamp(make_timestamp(9999, 12, id, 0, 0, 0), 'Asia/Tokyo')
text_with_zone: timestamp(concat(d, ' 01:02:03 Europe/Prague')), timestamp(concat(d, 'T01:02:03Z'))
pattern_with_offset: to_timestamp(concat(d, ' 01:02 -0800'), 'yyyy-MM-dd HH:mm Z')
date_of_text_with_offset: to_date(concat(d, 'T23:30:00-08:00')), date(concat(d, 'T23:30:00-08:00'))
offset_dropped: cast(concat(d, 'T01:02:03+02:00') AS TIMESTAMP_NTZ)
made_in_a_zone: make_timestamp(2024, id, 1, 2, 3, 4, 'Asia/Tokyo')
between_zones: convert_timezone('Europe/Prague', 'America/Los_Angeles', cast(ts AS TIMESTAMP_NTZ))
before_the_epoch: unix_timestamp(timestamp_millis(-1500 * id)), bigint(timestamp_millis(-1500 * id))
seconds_as_numbers: bigint(ts), int(ts), double(ts), float(ts)
numbers_as_seconds: timestamp(big), timestamp(m), timestamp(x)
session_zone: current_timezone()
""")

REJECTED = ("impossible_offset", "unknown_zone")
RAISES = ("date_of_text_with_offset",)
LISTED = {"far_future": "summer time after 2099", "before_the_epoch": "before 1970"}
