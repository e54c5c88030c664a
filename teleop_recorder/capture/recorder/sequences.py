"""Count lost messages from DDS sequence numbers."""


class LossCounter:
    """Each publisher numbers its messages from 1, and rclpy does not say whose a message is."""

    def __init__(self) -> None:
        self._lasts: list[int] = []
        """The last number of each publisher, the most recently heard last."""

    def add(self, numbers: list[int], publishers: int) -> int:
        """How many messages are missing before and among `numbers`."""
        lasts = self._lasts
        if numbers[0] is None:
            return 0  # this middleware numbers nothing
        if len(lasts) == 1 and numbers[0] == lasts[0] + 1 == numbers[-1] - len(numbers) + 1:
            lasts[0] = numbers[-1]
            return 0
        lost = 0
        for number in numbers:
            below = [last for last in lasts if last < number]
            # A number that follows nobody's is a new publisher's, while one is unaccounted for.
            if below and (number - 1 in below or len(lasts) >= publishers):
                lasts.remove(max(below))
                lost += number - max(below) - 1
            lasts.append(number)
            # One spare, as the graph can be late to show a new publisher.
            del lasts[: -publishers - 1]
        return lost
