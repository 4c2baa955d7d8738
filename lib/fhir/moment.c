#include "fhir/moment.h"

#include "base/span.h"

enum { LONGEST_MOMENT = 64 };

static int days_in_month(int year, int month)
{
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

static int32_t day_number(int32_t date)
{
    int year = date / 10000;
    int32_t days = 365 * year + (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400 + date % 100;
    for (int month = 1; month < date / 100 % 100; month++)
        days += days_in_month(year, month);
    return days;
}

int32_t days_between(int32_t from_date, int32_t to_date)
{
    return day_number(to_date) - day_number(from_date);
}

/* Takes `lead` and then two digits, if they are there and within the range; else returns -1. */
static int take(span *rest, const char *lead, int low, int high)
{
    size_t at = strlen(lead);
    if (rest->size < at + 2 || !span_starts_with(*rest, lead) || !is_digit(rest->bytes[at]) ||
        !is_digit(rest->bytes[at + 1]))
        return -1;
    int value = (rest->bytes[at] - '0') * 10 + rest->bytes[at + 1] - '0';
    if (value < low || value > high)
        return -1;
    *rest = span_skip(*rest, at + 2);
    return value;
}

static bool read_time(moment *when, span rest)
{
    bool has_space = rest.bytes[0] == ' ';
    int hour = take(&rest, has_space ? " " : "T", 0, 23);
    int minute = take(&rest, ":", 0, 59);
    int second = take(&rest, ":", 0, 60);
    if (hour < 0 || minute < 0)
        return false;
    when->second += 3600 * hour + 60 * minute + (second < 0 ? 0 : second);
    if (second >= 0 && rest.size > 1 && rest.bytes[0] == '.' && is_digit(rest.bytes[1])) {
        double place = 1;
        for (rest = span_skip(rest, 1); rest.size && is_digit(rest.bytes[0]);
             rest = span_skip(rest, 1)) {
            place /= 10;
            when->second += (rest.bytes[0] - '0') * place;
        }
    }
    when->has_zone = rest.size > 0;
    when->is_loose = has_space || second < 0 || !when->has_zone;
    if (!rest.size || span_is(rest, "Z"))
        return true;
    bool is_west = rest.bytes[0] == '-';
    hour = take(&rest, is_west ? "-" : "+", 0, 14);
    bool has_colon = span_starts_with(rest, ":");
    minute = rest.size ? take(&rest, has_colon ? ":" : "", 0, hour == 14 ? 0 : 59) : 0;
    when->is_loose |= !has_colon;
    when->second += (is_west ? 1 : -1) * (3600 * hour + 60 * minute);
    return hour >= 0 && minute >= 0 && !rest.size;
}

bool moment_parse(moment *out, const char *text)
{
    *out = (moment){0};
    span rest = {text, text ? strnlen(text, LONGEST_MOMENT + 1) : 0};
    if (rest.size > LONGEST_MOMENT)
        return false;
    int century = take(&rest, "", 0, 99);
    int within = take(&rest, "", 0, 99);
    int year = 100 * century + within;
    if (century < 0 || within < 0 || !year)
        return false;
    int month = take(&rest, "-", 1, 12);
    int last_month = month < 0 ? 12 : month;
    int last_day = days_in_month(year, last_month);
    int day = month < 0 ? -1 : take(&rest, "-", 1, last_day);
    moment found = {text, 10000 * year + 100 * (month < 0 ? 1 : month) + (day < 0 ? 1 : day),
                    10000 * year + 100 * last_month + (day < 0 ? last_day : day)};
    found.second = 86400.0 * day_number(found.first_date);
    if (rest.size && (day < 0 || !read_time(&found, rest)))
        return false;
    *out = found;
    return true;
}

bool moment_after(const moment *later, const moment *earlier)
{
    if (!later->text || !earlier->text)
        return false;
    return later->has_zone && earlier->has_zone ? later->second > earlier->second
                                                : later->first_date > earlier->last_date;
}
