# A polygon with a rule. docs/routes.md lists the kinds.

string name
string kind

# Of the top speed, in a slow zone. Otherwise 0.
float32 percent

# In the map frame, in order round it.
geometry_msgs/Point[] corners
