<!-- Follows PathLift's path until the prior confirms the arrival, which is the only success. -->
<root BTCPP_format="4" main_tree_to_execute="FollowLiftedPath">
  <BehaviorTree ID="FollowLiftedPath">
    <ReactiveFallback>
      <PathliftArrived/>
      <KeepRunningUntilFailure>
        <Fallback>
          <PipelineSequence>
            <RateController hz="10.0">
              <ComputePathToPose goal="{goal}" path="{path}" planner_id="PathLift"/>
            </RateController>
            <FollowPath path="{path}" controller_id="FollowPath"/>
          </PipelineSequence>
          <!-- There is no path while the robot waits or turns on the spot. -->
          <Delay delay_msec="200"><AlwaysSuccess/></Delay>
        </Fallback>
      </KeepRunningUntilFailure>
    </ReactiveFallback>
  </BehaviorTree>
</root>
