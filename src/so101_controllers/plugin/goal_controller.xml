<library path="goal_controller">
  <class name="so101_controllers/GoalController" type="so101_controllers::GoalController"
         base_class_type="controller_interface::ChainableControllerInterface">
    <description>Claims the position interfaces for a Python controller node, and passes it the references of a controller in front.</description>
  </class>
</library>
