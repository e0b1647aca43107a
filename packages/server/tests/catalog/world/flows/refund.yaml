name: refund_and_notify
description: Refund an order once a person has approved, and tell the customer.
input:
  type: object
  properties:
    order_id: {type: string, description: The order's number.}
  required: [order_id]
steps:
  - {id: order, skill: find_order, input: {order_id: "{{ $.input.order_id }}"}}
  - {id: ledger, skill: export_orders, input: {}}
  - {id: refund, skill: refund_order, approval: true, after: [ledger], input: {order_id: "{{ $.order.order_id }}"}}
  - {id: tell, skill: notify_customer, input: {text: "{{ $.refund.text }}"}}
output: {text: "{{ $.tell.text }}"}
