name: send_status
description: Tell the customer where an order is.
input:
  type: object
  properties:
    order_id: {type: string, description: The order's number.}
  required: [order_id]
steps:
  - {id: order, skill: find_order, input: {order_id: "{{ $.input.order_id }}"}}
  - {id: tell, skill: notify_customer, input: {text: "Your order is {{ $.order.status }}."}}
output: {text: "{{ $.tell.text }}"}
