"""Two robots side by side, in two namespaces of one domain."""

from system.harness import DRIVE_PATIENCE, NAMESPACE, DriveTest, description, simulated_robot

SEEDS = {f"{NAMESPACE}_left": 0, f"{NAMESPACE}_right": 2}


def generate_test_description():
    robots = (simulated_robot(name, {"seed": seed}) for name, seed in SEEDS.items())
    return description(*(action for robot in robots for action in robot))


class TestTwoRobots(DriveTest):
    def test_each_heeds_only_its_own_goal(self):
        first, second = users = [self.user(name) for name in SEEDS]
        for user in users:
            user.wait_until_idle()
        first.send_goal()
        first.until(lambda: first.odometry[-1].pose.pose.position.x > 0.3)
        second.pause(1)
        assert second.odometry[-1].pose == second.odometry[0].pose
        second.send_goal()
        for user, seed in zip(users, SEEDS.values(), strict=True):
            user.until(user.has_arrived, DRIVE_PATIENCE)
            user.assert_at_the_goal(seed)
