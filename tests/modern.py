"""Present-day English, written by a model for these tests: a blog post, a work email and a piece of news."""

POST = """
So I finally got around to fixing the bike, and honestly it wasn't as bad as I'd been telling everyone. The
back wheel has been making this weird clicking noise since about March, and I kept putting it off because I
figured it would cost a fortune. My neighbor said I should just look it up online, which is what she says
about everything, but this time she had a point. I watched a couple of videos, ordered a part that cost less
than lunch, and set aside the whole weekend for the job.

It took twenty minutes. I'm still kind of annoyed about that. I'd spent months taking the bus, showing up
late to meetings and complaining to anyone who would listen, and the problem turned out to be one loose
spoke. I didn't even need the part. It's sitting on the kitchen counter right now, and I'm probably never
going to send it back.

Anyway, since I had the rest of the day free, I took the kids down to the new trail behind the school.
They've been asking to go for weeks. We got about two miles in before the little one decided that her legs
didn't work anymore, so we stopped for snacks and ended up staying for an hour, just watching some guy try
to teach his dog to get into a kayak. The dog wasn't having any of it. I don't think I've laughed that hard
all year.

I guess the lesson here is that I need to stop assuming things are going to be difficult. There's a whole
list on my phone of stuff I've been avoiding, like calling the dentist and figuring out why the dryer smells
funny. Maybe I'll get through a few of them next week. Or maybe I'll just go for another ride, because the
weather is supposed to be great and you never know how long that's going to last around here. I'll let you
know how it goes.
"""

EMAIL = """
Hi everyone, here's a quick update on where we are with the move to the new billing system. The good news is
that we finished testing on Tuesday, and most of the issues we found have already been fixed. The bad news
is that we're going to miss the original deadline by about two weeks, mainly because the data from the
regional offices was in much worse shape than we expected. I know that's frustrating, and I want to thank
the support team for being so patient with us.

There are three things I need from you before Friday. First, please check that your customers are showing up
correctly on the dashboard, and let me know if anything looks off. Second, if you haven't signed up for a
training session yet, go ahead and pick a slot today, because they're filling up fast. Third, we're still
looking for two people to help cover the phones during the launch weekend. You'll get the time back, and
we'll provide the food.

A few of you have asked what happens to the old reports. We're keeping them available through the end of the
year, so you don't need to download anything right now. After that they'll be archived, and you can request
access if you really need it. We're also working on a short guide that covers the most common tasks, and I'm
hoping to share a draft early next week. Any feedback would be really helpful, especially from people who
use the system every day.

Finally, I'd like to set up a regular call so that we can catch problems before they get bigger. It doesn't
have to be long, and it's fine to skip it if you've got nothing to raise. I'll send out an invite later this
afternoon. In the meantime, feel free to message me or stop by my desk if you have any questions or concerns
about the process. Thanks again for all your hard work on this project. We're almost there.
"""

NEWS = """
The town's only public pool will stay closed for a second summer after inspectors found new cracks under the
deep end, officials said on Monday. The decision affects hundreds of families who rely on the facility for
low-cost swimming lessons, and it comes just weeks after the council approved a budget that included no
extra funding for repairs.

Engineers say the damage was probably caused by a leaking pipe that went unnoticed for several years. Fixing
it could cost up to three times the original estimate, according to a report released last week. The report
also raised concerns about the building's heating system, which uses more energy than the library and both
fire stations combined. Staff have been looking at a range of options, including a partnership with the
local college, but those talks are still at an early stage and nobody involved would say when they might
produce a deal.

Parents who showed up at the meeting said they were tired of waiting. One mother told the council that she
now drives forty minutes each way so that her son can keep training with his team. "We can just about afford
it, but a lot of people can't," she said. "These kids are growing up next to a lake, and they aren't
learning how to swim. That's a safety issue, and I don't feel like anyone is taking it seriously."

The mayor said she understood the anger and promised to make the project a top priority next year. For now,
the town plans to run a free shuttle to a nearby sports center on weekends, starting in June. Residents can
sign up online or at the front desk of the community center. A local group has also launched a campaign to
raise money, and organizers say they've already reached about a quarter of their goal. They're planning a
series of events over the next few months to keep the pressure on and get more businesses involved.
"""

TEXTS = POST, EMAIL, NEWS
