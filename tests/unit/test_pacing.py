from gateway.platforms.pacing import Budget, Pace

CHAT = Pace(2)


class Clock:
    now = 100.0

    def __call__(self):
        return self.now


def test_a_chat_gets_one_lossy_call_a_period_and_others_are_not_affected():
    budget = Budget(Pace(0.1, burst=10), clock := Clock())
    assert [budget.take("a", CHAT), budget.take("a", CHAT), budget.take("b", CHAT)] == [True, False, True]
    clock.now += 2
    assert budget.take("a", CHAT)


def test_all_chats_together_stay_within_the_overall_burst():
    budget = Budget(Pace(0.125, burst=10), Clock())
    assert sum(budget.take(chat, CHAT) for chat in range(50)) == 10


def test_a_rush_of_replies_stops_lossy_calls_until_shortly_after_it_ends():
    budget = Budget(Pace(0.1, burst=10), clock := Clock())
    for chat in range(5000):
        budget.spend(chat, CHAT)
    assert not budget.take("quiet", CHAT)
    clock.now += 1.2
    assert budget.take("quiet", CHAT)


def test_a_pause_lasts_as_long_as_the_platform_asked_whatever_else_is_sent():
    budget, pace = Budget(Pace(0.1, burst=10), clock := Clock()), Pace(2, burst=3)
    budget.pause("a", pace, 35)
    budget.spend("a", pace)
    clock.now += 34.5
    assert not budget.take("a", pace)
    clock.now += 0.5
    assert budget.take("a", pace)
